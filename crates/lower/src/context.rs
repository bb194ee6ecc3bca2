//! What every step of one lowering shares.

use crate::algorithm::{Loc, Program};
use crate::schedule::Schedule;
use crate::{Check, LowerError, LowerErrorKind};
use oxyhalide_ir::{BufId, ExprId, FuncId, Ir, Stmt, VarId};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) struct Context<'a> {
    pub ir: Ir,
    pub program: &'a Program,
    pub schedule: &'a Schedule,
    pub checks: Vec<Check>,
    check_ids: FxHashMap<Check, u32>,
    /// The directive that gave each loop its kind.
    pub loop_locs: FxHashMap<VarId, Loc>,
    /// The function that each scratch buffer stores.
    pub buffer_owners: FxHashMap<BufId, FuncId>,
    /// The counters of the loops that were to become vectors.
    pub lane_vars: FxHashSet<VarId>,
}

impl<'a> Context<'a> {
    pub fn new(program: &'a Program, schedule: &'a Schedule) -> Self {
        let (checks, check_ids, loop_locs, buffer_owners, lane_vars) = Default::default();
        Context {
            ir: program.ir.clone(),
            program,
            schedule,
            checks,
            check_ids,
            loop_locs,
            buffer_owners,
            lane_vars,
        }
    }

    pub fn name(&self, func: FuncId) -> &'a str {
        &self.program.func(func).name
    }

    pub fn func_ids(&self) -> impl DoubleEndedIterator<Item = FuncId> + use<> {
        (0..self.program.funcs.len() as u32).map(FuncId)
    }

    pub fn check(&mut self, check: Check) -> u32 {
        *self.check_ids.entry(check).or_insert_with(|| {
            self.checks.push(check);
            self.checks.len() as u32 - 1
        })
    }

    pub fn assert(&mut self, condition: ExprId, check: Check, values: &[ExprId]) -> Stmt {
        match self.ir.as_bool(condition) {
            Some(true) => Stmt::default(),
            _ => Stmt::Assert { condition, check: self.check(check), values: values.to_vec() },
        }
    }

    pub fn refuse_overflow(&self) -> Result<(), LowerError> {
        if !self.ir.overflowed() {
            return Ok(());
        }
        let output = self.program.outputs[0].func;
        Err(LowerError::new(
            LowerErrorKind::Limit,
            self.program.func(output).at,
            format!("the coordinates behind `{}` are scaled past 64 bits", self.name(output)),
            "use smaller multipliers, or cast to `u32` where arithmetic is meant to wrap",
        ))
    }
}

impl LowerError {
    pub(crate) fn new(
        kind: LowerErrorKind,
        at: Loc,
        message: String,
        help: impl Into<String>,
    ) -> Self {
        LowerError { at, kind, message, help: help.into() }
    }

    pub(crate) fn schedule(at: Loc, message: String, help: impl Into<String>) -> Self {
        LowerError::new(LowerErrorKind::Schedule, at, message, help)
    }
}
