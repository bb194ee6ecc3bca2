//! Turns the `i32` arithmetic that makes coordinates into exact `Index` arithmetic.
//!
//! The two agree as long as no step leaves `i32`. Sums and products wrap consistently, so only
//! their final values are listed for entry to check. Arithmetic on data of unknown size stays as
//! it is, and wraps.

use crate::algorithm::Program;
use crate::arguments::Arguments;
use crate::context::Context;
use crate::limits::MAX_INLINED_OPERATIONS;
use oxyhalide_ir::interval::{Interval, Intervals};
use oxyhalide_ir::{
    Args, BinOp, ExprId, ExprMap, FuncId, Ir, Op, Range, Scalar, Source, Substitution, VarId,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// Data this small may take part in exact arithmetic.
const SMALL: Range = Range { lo: -(1 << 24), hi: 1 << 24 };

/// Where a value is used.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Use {
    Data,
    /// Inside a coordinate, where a function's value must be held to its known bounds.
    Addressing,
    Coordinate,
}

pub(super) struct Converter<'a> {
    program: &'a Program,
    inlined: &'a [bool],
    /// Shapes and coordinates as `Index`; parameters in their own types.
    vars: FxHashMap<VarId, ExprId>,
    coordinates: FxHashSet<VarId>,
    done: FxHashMap<(ExprId, Use), ExprId>,
    plain: ExprMap<bool>,
    value_bounds: FxHashMap<(FuncId, u32), Option<Interval>>,
    narrow: Vec<ExprId>,
    budget: usize,
    runaway: Option<FuncId>,
}

impl<'a> Converter<'a> {
    pub fn new<'program: 'a>(
        cx: &mut Context<'program>,
        arguments: &Arguments,
        given: &[Vec<Interval>],
        inlined: &'a [bool],
    ) -> Self {
        let params = cx.program.params.iter().map(|param| param.var);
        let mut vars: FxHashMap<_, _> = params.zip(arguments.params.iter().copied()).collect();
        for ((image, argument), region) in cx.program.images().zip(&arguments.images).zip(given) {
            for ((dim, shape), interval) in image.dims.iter().zip(&argument.dims).zip(region) {
                let extent = interval.extent(&mut cx.ir);
                vars.extend([
                    (dim.min, interval.lo),
                    (dim.extent, extent),
                    (dim.stride, shape.stride),
                ]);
            }
        }
        let (coordinates, done, plain, value_bounds, narrow) = Default::default();
        let (program, budget) = (cx.program, usize::MAX);
        Converter {
            program,
            inlined,
            vars,
            coordinates,
            done,
            plain,
            value_bounds,
            narrow,
            budget,
            runaway: None,
        }
    }

    /// The `Index` variable that stands for a pure or reduction variable.
    pub fn coordinate(&mut self, ir: &mut Ir, var: VarId) -> VarId {
        let e = *self.vars.entry(var).or_insert_with(|| {
            let name = ir.var_name(var).to_owned();
            let index = ir.new_var(&name, Scalar::Index);
            ir.var(index)
        });
        let Op::Var(index) = ir.op(e) else { unreachable!("a shape is used as a coordinate") };
        self.coordinates.insert(index);
        index
    }

    pub fn start_definition(&mut self, ir: &Ir) {
        // Forgetting makes each definition list the indices of its own.
        self.done = FxHashMap::default();
        self.narrow.clear();
        self.budget = ir.expr_count() + 8 * MAX_INLINED_OPERATIONS;
    }

    pub fn finish_definition(&mut self) -> Vec<ExprId> {
        self.narrow.sort_unstable();
        self.narrow.dedup();
        std::mem::take(&mut self.narrow)
    }

    /// The function whose inlining was given up, if any was.
    pub fn runaway(&self) -> Option<FuncId> {
        self.runaway
    }

    pub fn data(&mut self, ir: &mut Ir, e: ExprId) -> ExprId {
        self.convert(ir, e, Use::Data)
    }

    /// An `i32` as an `Index`.
    pub fn index(&mut self, ir: &mut Ir, e: ExprId) -> ExprId {
        let index = self.convert(ir, e, Use::Coordinate);
        self.narrow.push(index);
        index
    }

    fn convert(&mut self, ir: &mut Ir, e: ExprId, usage: Use) -> ExprId {
        if let Some(&known) = self.done.get(&(e, usage)) {
            return known;
        }
        let result = match usage {
            Use::Coordinate => self.exact(ir, e).unwrap_or_else(|| {
                let wrapped = self.convert(ir, e, Use::Addressing);
                ir.cast(Scalar::Index, wrapped)
            }),
            _ => self.value(ir, e, usage),
        };
        self.done.insert((e, usage), result);
        result
    }

    fn variable(&mut self, ir: &mut Ir, var: VarId) -> ExprId {
        if !self.vars.contains_key(&var) {
            self.coordinate(ir, var);
        }
        self.vars[&var]
    }

    fn value(&mut self, ir: &mut Ir, e: ExprId, usage: Use) -> ExprId {
        let node = ir.node(e).clone();
        match node.op {
            Op::Const(_) => return e,
            Op::Var(var) => {
                let value = self.variable(ir, var);
                return ir.cast(node.ty.scalar, value);
            }
            Op::Call(source, element) => return self.call(ir, e, source, element, usage),
            Op::Binary(op) if op.is_comparison() && self.compares_coordinates(ir, e) => {
                let (a, b) = (self.index(ir, node.args[0]), self.index(ir, node.args[1]));
                return ir.binary(op, a, b);
            }
            _ => {}
        }
        let inner = if is_clamp(ir, e) { Use::Data } else { usage };
        let args: Args = (node.args.iter().enumerate())
            .map(|(i, &arg)| {
                let decides = node.op == Op::Select && i == 0;
                self.convert(ir, arg, if decides { Use::Data } else { inner })
            })
            .collect();
        ir.make(node.op, node.ty, &args)
    }

    fn call(&mut self, ir: &mut Ir, e: ExprId, source: Source, element: u32, usage: Use) -> ExprId {
        let written = Args::from(ir.args(e));
        let args: Args = written.iter().map(|&arg| self.index(ir, arg)).collect();
        let Source::Func(func) = source else { return ir.intern(ir.op(e), ir.ty(e), &args) };
        // Any i32 may arrive here, so the callee's arithmetic on it has to wrap.
        let wraps = self.inlined.get(func.index()) == Some(&true)
            && args.iter().any(|&arg| self.has_large_data(ir, arg));
        if (wraps || (usage == Use::Addressing && self.is_formula(ir, func, element)))
            && let Some(body) = self.expand(ir, func, element, &written)
        {
            return self.convert(ir, body, usage);
        }
        let call = ir.intern(ir.op(e), ir.ty(e), &args);
        let bounds =
            (usage == Use::Addressing).then(|| self.bounds_of(ir, func, element)).flatten();
        // Overcomputed storage may hold anything. In this order a float keeps every bit.
        bounds.map_or(call, |Interval { lo, hi }| {
            let below = ir.min(hi, call);
            ir.max(lo, below)
        })
    }

    /// Whether the function is one expression that reads nothing. In a coordinate it is
    /// always expanded, so that the regions needed do not depend on its schedule.
    fn is_formula(&self, ir: &Ir, func: FuncId, element: u32) -> bool {
        let stages = &self.program.func(func).stages;
        stages.len() == 1 && stages[0].values[element as usize].is_some_and(|e| ir.is_pure(e))
    }

    /// A function's definition as written, at these arguments.
    fn expand(&mut self, ir: &mut Ir, id: FuncId, element: u32, args: &[ExprId]) -> Option<ExprId> {
        if ir.expr_count() > self.budget {
            self.runaway = Some(id);
            return None;
        }
        let func = self.program.func(id);
        let body = func.stages[0].values[element as usize]?;
        Some(
            Substitution::new(ir, func.vars.iter().copied().zip(args.iter().copied()))
                .apply(ir, body),
        )
    }

    /// Bounds on a function's values in its own type, if they say more than the type does.
    fn bounds_of(&mut self, ir: &mut Ir, id: FuncId, element: u32) -> Option<Interval> {
        if let Some(&known) = self.value_bounds.get(&(id, element)) {
            return known;
        }
        // A call from the function's own updates finds nothing.
        self.value_bounds.insert((id, element), None);
        let outer = (std::mem::take(&mut self.done), std::mem::take(&mut self.narrow));
        let bounds = self.find_bounds(ir, id, element);
        (self.done, self.narrow) = outer;
        self.value_bounds.insert((id, element), bounds);
        bounds
    }

    fn find_bounds(&mut self, ir: &mut Ir, id: FuncId, element: u32) -> Option<Interval> {
        let func = self.program.func(id);
        let ty = func.types[element as usize];
        let anywhere = Interval { lo: ir.index(i32::MIN.into()), hi: ir.index(i32::MAX.into()) };
        let mut all: Option<Interval> = None;
        for (s, stage) in func.stages.iter().enumerate().filter(|_| ty != Scalar::Bool) {
            let value = match stage.values[element as usize] {
                None if s > 0 => continue,
                value => self.convert(ir, value?, Use::Addressing),
            };
            let mut ranging: Vec<_> =
                func.vars.iter().map(|&v| (self.coordinate(ir, v), anywhere)).collect();
            for r in &stage.domain {
                let (min, extent) = (self.index(ir, r.min), self.index(ir, r.extent));
                ranging.push((self.coordinate(ir, r.var), Interval::from_extent(ir, min, extent)));
            }
            let mut intervals = Intervals::new(ir, ranging);
            let bounds = match ty.is_float() {
                true => {
                    Some(intervals.float(ir, value)).map(|f| Interval { lo: f.lo, hi: f.hi })?
                }
                false => intervals.integer(ir, value).both()?,
            };
            all = Some(all.map_or(bounds, |all| all.union(ir, bounds)));
        }
        let all = all?;
        let useless = match ty.is_float() {
            true => [all.lo, all.hi].iter().all(|&e| ir.as_float(e).is_some_and(f64::is_infinite)),
            false => ir.range(all.lo).hi <= ty.range().lo && ir.range(all.hi).lo >= ty.range().hi,
        };
        (!useless).then(|| all.map(|end| ir.cast(ty, end)))
    }

    /// `e` in exact arithmetic, if it is made of operations and operands that allow it.
    fn exact(&mut self, ir: &mut Ir, e: ExprId) -> Option<ExprId> {
        let node = ir.node(e).clone();
        let constant = node.args.get(1).and_then(|&b| ir.as_i64(b));
        let power_of_two = |ir: &mut Ir, op, power: i64| Some((op, Some(ir.index(power))));
        let (op, right) = match (node.op, constant) {
            (Op::Const(_), _) => return Some(ir.index(ir.as_i64(e)?)),
            (Op::Var(var), _) => {
                let value = self.variable(ir, var);
                return Some(ir.cast(Scalar::Index, value));
            }
            (Op::Call(Source::Func(func), element), _) if self.is_formula(ir, func, element) => {
                let body = self.expand(ir, func, element, &node.args)?;
                return Some(self.convert(ir, body, Use::Coordinate));
            }
            (Op::Likely | Op::Promise, _) => {
                let args: Args = node.args.iter().map(|&arg| self.index(ir, arg)).collect();
                return Some(ir.make(node.op, Scalar::Index, &args));
            }
            (Op::Select, _) => {
                let arms = [1, 2].map(|i| self.convert(ir, node.args[i], Use::Coordinate));
                let condition = self.data(ir, node.args[0]);
                let steady = arms.iter().all(|&arm| ir.is_pure(arm));
                return steady.then(|| ir.select(condition, arms[0], arms[1]));
            }
            (Op::Binary(BinOp::Shl), Some(by @ 0..31)) => power_of_two(ir, BinOp::Mul, 1 << by)?,
            (Op::Binary(BinOp::Shr), Some(by @ 0..31)) => power_of_two(ir, BinOp::Div, 1 << by)?,
            (Op::Binary(BinOp::And), Some(mask @ 0..)) if mask & (mask + 1) == 0 => {
                power_of_two(ir, BinOp::Mod, mask + 1)?
            }
            (Op::Binary(op), _) if is_arithmetic(op) => (op, None),
            _ => return None,
        };
        let a = self.convert(ir, node.args[0], Use::Coordinate);
        let b = right.unwrap_or_else(|| self.convert(ir, node.args[1], Use::Coordinate));
        let scales = op == BinOp::Mul && ir.as_bits(a).or(ir.as_bits(b)).is_some();
        let linear = scales || matches!(op, BinOp::Add | BinOp::Sub);
        let stays_data = |e| {
            if linear {
                self.has_large_data(ir, e)
            } else {
                !ir.is_pure(e) || self.has_large_data(ir, e)
            }
        };
        if stays_data(a) || stays_data(b) {
            return None;
        }
        // A remainder by a power of two is the same whether or not the value has wrapped.
        let wrap_safe = op == BinOp::Mod && ir.as_i64(b).is_some_and(|k| k.count_ones() == 1);
        if !linear && !wrap_safe {
            self.narrow.extend([a, b]);
        }
        Some(ir.binary(op, a, b))
    }

    /// Whether an index holds a value of unknown size that changes from point to point.
    fn has_large_data(&self, ir: &Ir, index: ExprId) -> bool {
        ir.linear(index).terms.iter().any(|&(atom, factor)| match ir.op(atom) {
            Op::Likely => self.has_large_data(ir, ir.args(atom)[0]),
            Op::Cast => {
                let varies = ir.vars_in(atom).iter().any(|var| self.coordinates.contains(var));
                (varies || !ir.is_pure(atom))
                    && !SMALL.contains(ir.range(atom).times(Range::point(factor)))
            }
            _ => false,
        })
    }

    /// Whether this compares sums and clamps of variables, not of parameters alone.
    fn compares_coordinates(&mut self, ir: &Ir, e: ExprId) -> bool {
        let is_param = |var| self.vars.get(var).is_some_and(|&v| ir.scalar(v) != Scalar::Index);
        !ir.vars_in(e).iter().all(is_param) && ir.args(e).iter().all(|&arg| self.is_plain(ir, arg))
    }

    fn is_plain(&mut self, ir: &Ir, e: ExprId) -> bool {
        if let Some(&known) = self.plain.get(&e) {
            return known;
        }
        let allowed = matches!(
            ir.op(e),
            Op::Const(_)
                | Op::Var(_)
                | Op::Likely
                | Op::Binary(BinOp::Add | BinOp::Sub | BinOp::Min | BinOp::Max)
        );
        let plain = allowed
            && ir.scalar(e) == Scalar::I32
            && ir.args(e).iter().all(|&arg| self.is_plain(ir, arg));
        self.plain.insert(e, plain);
        plain
    }
}

fn is_arithmetic(op: BinOp) -> bool {
    use BinOp::*;
    matches!(op, Add | Sub | Mul | Div | Mod | Min | Max)
}

/// Whether `e` is held on both sides by values that read nothing, whatever is inside it.
fn is_clamp(ir: &Ir, e: ExprId) -> bool {
    let held = |e: ExprId, op| ir.as_binary(e, op).filter(|&(_, limit)| ir.is_pure(limit));
    [(BinOp::Max, BinOp::Min), (BinOp::Min, BinOp::Max)].iter().any(|&(outer, inner)| {
        held(e, outer).is_some_and(|(value, _)| held(value, inner).is_some())
    })
}
