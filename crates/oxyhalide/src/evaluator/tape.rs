//! Expressions flattened into steps over registers, so that nothing recurses.

use oxyhalide_ir::{ExprId, HostId, Ir, Op, Scalar, Source, VarId};
use rustc_hash::FxHashMap;

pub(super) type Register = usize;

pub(super) enum Step {
    Compute {
        op: Op,
        ty: Scalar,
        from: Scalar,
        operands: [Register; 3],
        result: Register,
    },
    Read {
        source: Source,
        element: usize,
        point: Box<[Register]>,
        result: Register,
    },
    Host {
        host: HostId,
        when: Register,
        arguments: Box<[Register]>,
        result: Register,
    },
    /// Leaves the whole reduction domain if the register is true.
    StopIf(Register),
    /// Leaves this point of the domain if the register is false.
    SkipUnless(Register),
}

#[derive(Default)]
pub(super) struct Tape {
    pub steps: Vec<Step>,
    /// Constants and variables have no step: their registers are filled as they are added.
    pub registers: Vec<u64>,
    placed: FxHashMap<ExprId, Register>,
}

impl Tape {
    /// Appends whatever steps `root` still needs. `variables` is indexed by `VarId`.
    pub fn add(&mut self, ir: &Ir, variables: &[u64], root: ExprId) -> Register {
        let mut pending = vec![(root, false)];
        while let Some((e, operands_placed)) = pending.pop() {
            if self.placed.contains_key(&e) {
                continue;
            }
            if operands_placed {
                self.place(ir, variables, e);
            } else {
                pending.push((e, true));
                pending.extend(ir.args(e).iter().rev().map(|&operand| (operand, false)));
            }
        }
        self.placed[&root]
    }

    pub fn variable(&mut self, ir: &Ir, variables: &[u64], var: VarId) -> Register {
        self.add(ir, variables, ir.var(var))
    }

    fn place(&mut self, ir: &Ir, variables: &[u64], e: ExprId) {
        let result = self.registers.len();
        let operands: Box<[Register]> = ir.args(e).iter().map(|a| self.placed[a]).collect();
        self.placed.insert(e, result);
        let step = match ir.op(e) {
            Op::Const(bits) => return self.registers.push(bits),
            Op::Var(var) => return self.registers.push(variables[var.index()]),
            Op::Call(source, element) => {
                Step::Read { source, element: element as usize, point: operands, result }
            }
            Op::Host(host) => {
                Step::Host { host, when: operands[0], arguments: operands[1..].into(), result }
            }
            op => Step::Compute {
                op,
                ty: ir.scalar(e),
                from: ir.scalar(ir.args(e)[0]),
                operands: [0, 1, 2].map(|i| operands.get(i).copied().unwrap_or(result)),
                result,
            },
        };
        self.registers.push(0);
        self.steps.push(step);
    }
}
