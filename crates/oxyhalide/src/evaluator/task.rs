//! Runs one definition over one slice, pausing whenever it needs a value not yet computed.

use super::tape::{Register, Step, Tape};
use super::values::{Interruption, StageId, Values};
use super::{Failure, Host, scalar};
use oxyhalide_lower::algorithm::Program;

/// What every task shares.
pub(super) struct Context<'a, 'h> {
    pub program: &'a Program,
    /// The parameters and shapes, indexed by `VarId`.
    pub variables: Vec<u64>,
    pub values: Values<'a>,
    pub host: &'a mut Host<'h>,
    /// The point last asked for.
    pub point: Vec<i32>,
}

/// How a pass over a tape ended.
#[derive(PartialEq)]
pub(super) enum Outcome {
    Finished,
    Skipped,
    Stopped,
}

impl Context<'_, '_> {
    /// Runs the steps from `next` on. After an interruption, `next` is the step to try again.
    pub fn run(
        &mut self,
        reader: StageId,
        tape: &mut Tape,
        next: &mut usize,
    ) -> Result<Outcome, Interruption> {
        let (steps, registers) = (tape.steps.as_slice(), tape.registers.as_mut_slice());
        while *next < steps.len() {
            match steps[*next] {
                Step::Compute { op, ty, from, operands: [a, b, c], result } => {
                    let operands = [registers[a], registers[b], registers[c]];
                    registers[result] = scalar::apply(op, ty, from, operands);
                }
                Step::Read { source, element, ref point, result } => {
                    self.aim(registers, point);
                    registers[result] = self.values.read(reader, source, element, &self.point)?;
                }
                Step::Host { when, result, .. } if registers[when] == 0 => registers[result] = 0,
                Step::Host { host, ref arguments, result, .. } => {
                    let arguments: Vec<u64> = arguments.iter().map(|&a| registers[a]).collect();
                    registers[result] = (self.host)(host, &arguments).ok_or(Failure::Host)?;
                }
                Step::StopIf(stop) if registers[stop] != 0 => return Ok(Outcome::Stopped),
                Step::SkipUnless(keep) if registers[keep] == 0 => return Ok(Outcome::Skipped),
                Step::StopIf(_) | Step::SkipUnless(_) => {}
            }
            *next += 1;
        }
        Ok(Outcome::Finished)
    }

    #[inline]
    fn aim(&mut self, registers: &[u64], coordinates: &[Register]) {
        self.point.clear();
        for &coordinate in coordinates {
            self.point.push(registers[coordinate] as i32);
        }
    }
}

struct Counter {
    register: Register,
    first: u64,
    last: u64,
}

/// A stage calls only earlier ones, so it is never running twice and one set of registers serves.
pub(super) struct DefinitionTask {
    id: StageId,
    tape: Tape,
    next: usize,
    /// Each pure dimension, and its variable.
    pure: Vec<(usize, Register)>,
    /// Innermost first; `None` when the domain is empty.
    domain: Option<Vec<Counter>>,
    args: Vec<Register>,
    /// Each tuple element that is stored, and its value.
    results: Vec<(usize, Register)>,
}

impl DefinitionTask {
    pub fn new(context: &mut Context, id: StageId) -> Result<DefinitionTask, Failure> {
        let (ir, func) = (&context.program.ir, context.program.func(id.func));
        let definition = &func.stages[id.stage];
        let mut tape = Tape::default();
        let (mut counters, mut is_empty) = (Vec::new(), false);
        for r in &definition.domain {
            let first = context.invariant(r.min)?;
            let extent = context.invariant(r.extent)? as i32;
            is_empty |= extent < 1;
            let last = (first as i32).wrapping_add(extent).wrapping_sub(1) as u32 as u64;
            let register = tape.variable(ir, &context.variables, r.var);
            counters.push(Counter { register, first, last });
        }
        let variables = &context.variables;
        let pure = (0..func.vars.len())
            .filter(|&dim| func.is_pure_dim(ir, id.stage, dim))
            .map(|dim| (dim, tape.variable(ir, variables, func.vars[dim])))
            .collect();
        if let Some(stop) = definition.stop {
            let stop = tape.add(ir, variables, stop);
            tape.steps.push(Step::StopIf(stop));
        }
        if let Some(predicate) = definition.predicate {
            let predicate = tape.add(ir, variables, predicate);
            tape.steps.push(Step::SkipUnless(predicate));
        }
        let args = definition.args.iter().map(|&arg| tape.add(ir, variables, arg)).collect();
        let results = (definition.values.iter().enumerate())
            .filter_map(|(element, &value)| Some((element, tape.add(ir, variables, value?))))
            .collect();
        let domain = (!is_empty).then_some(counters);
        Ok(DefinitionTask { id, tape, next: 0, pure, domain, args, results })
    }

    /// Goes to the start of the slice that holds the point last asked for.
    pub fn start(&mut self, context: &mut Context) {
        context.values.start(self.id, &context.point);
        for &(dim, register) in &self.pure {
            self.tape.registers[register] = (context.point[dim] as u32).into();
        }
        for counter in self.domain.iter().flatten() {
            self.tape.registers[counter.register] = counter.first;
        }
    }

    pub fn resume(&mut self, context: &mut Context) -> Result<(), Interruption> {
        let Some(domain) = &self.domain else { return Ok(()) };
        loop {
            let outcome = context.run(self.id, &mut self.tape, &mut self.next)?;
            self.next = 0;
            let registers = &mut self.tape.registers;
            if outcome == Outcome::Finished {
                context.aim(registers, &self.args);
                for &(element, value) in &self.results {
                    context.values.store(self.id, element, &context.point, registers[value]);
                }
            }
            if outcome == Outcome::Stopped || !advance(domain, registers) {
                return Ok(());
            }
        }
    }
}

/// Moves to the next point of the domain, if there is one.
fn advance(domain: &[Counter], registers: &mut [u64]) -> bool {
    for counter in domain {
        let value = &mut registers[counter.register];
        if *value != counter.last {
            *value = (*value as u32).wrapping_add(1).into();
            return true;
        }
        *value = counter.first;
    }
    false
}
