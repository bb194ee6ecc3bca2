//! Has the host compute what is the same throughout a launch, and pass it to the kernel.

use oxyhalide_ir::{ExprId, ExprMap, HostId, Ir, Linear, ListId, Op, Scalar, VarId};

pub(super) struct Hoister<'a> {
    /// The variables that only the kernel has.
    local: &'a [VarId],
    one_way_hosts: &'a [HostId],
    /// Each new variable, and what the host gives it.
    pub scalars: Vec<(VarId, ExprId)>,
    done: ExprMap,
    passed: ExprMap,
}

/// A sum with other atoms, in the order that sums keep.
pub(super) fn sum_of(ir: &mut Ir, factors: ListId, atoms: &[ExprId]) -> ExprId {
    let factors = ir.list(factors);
    let start = Linear::constant(factors[atoms.len()].into());
    let form = atoms
        .iter()
        .zip(factors)
        .fold(start, |form, (&atom, &by)| form.plus(&ir.linear(atom), by.into()));
    ir.sum(&form)
}

impl<'a> Hoister<'a> {
    pub fn new(local: &'a [VarId], one_way_hosts: &'a [HostId]) -> Hoister<'a> {
        let (scalars, done, passed) = Default::default();
        Hoister { local, one_way_hosts, scalars, done, passed }
    }

    /// A print stays in the kernel, to happen as often as it would anywhere else.
    pub fn is_uniform(&self, ir: &Ir, e: ExprId) -> bool {
        let mut is_uniform =
            !ir.reads(e) && !ir.vars_in(e).iter().any(|var| self.local.contains(var));
        if is_uniform && ir.has_effects(e) {
            ir.visit([e], |e| {
                is_uniform &= !matches!(ir.op(e), Op::Host(id) if self.one_way_hosts.contains(&id));
                ir.has_effects(e)
            });
        }
        is_uniform
    }

    fn pass(&mut self, ir: &mut Ir, e: ExprId) -> ExprId {
        if ir.as_bits(e).is_some() {
            return e;
        }
        *self.passed.entry(e).or_insert_with(|| {
            let name = match ir.op(e) {
                Op::Var(var) => ir.var_name(var).to_owned(),
                _ => format!("scalar{}", self.scalars.len()),
            };
            let var = match ir.scalar(e) {
                ty if ty.is_float() => ir.new_var(&name, ty),
                ty => ir.new_ranged_var(&name, ty, ir.range(e)),
            };
            self.scalars.push((var, e));
            ir.var(var)
        })
    }

    /// Nothing is simplified, which would undo vector loads.
    pub fn expr(&mut self, ir: &mut Ir, e: ExprId) -> ExprId {
        if let Some(&known) = self.done.get(&e) {
            return known;
        }
        let node = ir.node(e).clone();
        let result = match node.op {
            // The constant stays, so that neighbouring addresses share one scalar.
            Op::Sum(_) if node.ty.scalar == Scalar::Index => {
                let mut own = ir.linear(e);
                let uniform = own.take(|atom, _| self.is_uniform(ir, atom));
                let uniform = ir.sum(&uniform);
                let passed = self.pass(ir, uniform);
                let mut form = ir.linear(passed).offset(own.constant);
                for (atom, factor) in own.terms {
                    let atom = self.expr(ir, atom);
                    form = form.plus(&ir.linear(atom), factor);
                }
                ir.sum(&form)
            }
            _ if self.is_uniform(ir, e) => self.pass(ir, e),
            op => {
                let args: Vec<ExprId> = node.args.iter().map(|&arg| self.expr(ir, arg)).collect();
                ir.intern(op, node.ty, &args)
            }
        };
        self.done.insert(e, result);
        result
    }
}
