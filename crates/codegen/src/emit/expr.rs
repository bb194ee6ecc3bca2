//! Expressions. No instruction here can trap or make poison, whatever its operands hold.

use super::Emitter;
use super::value::{Value, mangled};
use super::writer::Writer;
use oxyhalide_ir::{BinOp, ExprId, Linear, Op, Range, Scalar, Type, UnOp};

impl Emitter<'_> {
    pub(super) fn expr(&mut self, e: ExprId) -> Value {
        let is_pure = self.ir.is_pure(e);
        let known = if is_pure { self.pure.get(&e) } else { self.reading.get(&e) };
        if let Some(&known) = known.filter(|&&known| self.out.is_live(known)) {
            return known;
        }
        let value = self.compute(e);
        if is_pure { &mut self.pure } else { &mut self.reading }.insert(e, value);
        value
    }

    fn exprs(&mut self, exprs: &[ExprId]) -> Vec<Value> {
        exprs.iter().map(|&e| self.expr(e)).collect()
    }

    fn compute(&mut self, e: ExprId) -> Value {
        let ir = self.ir;
        let (ty, args) = (ir.ty(e), ir.args(e));
        match ir.op(e) {
            Op::Const(bits) => self.out.constant(ty, bits),
            Op::Lanes(list) => self.out.constant_lanes(ty.scalar, ir.list(list)),
            Op::Var(var) => self.variable(var, e),
            Op::Sum(_) => self.sum(&ir.linear(e)),
            Op::Binary(op) => self.binary(op, args),
            Op::Cast => self.cast(args[0], ty.scalar),
            Op::Host(host) if self.kernel.is_some() => self.log(host, ty.scalar, args),
            Op::Host(host) => self.host_call(host, ty.scalar, args),
            Op::Exchange(lanes) => self.shuffle_threads(args[0], args[1], lanes),
            Op::Load(buf) => self.load(buf, ty, args[0], None, args.get(1).copied()),
            Op::Gather(buf) => self.load(buf, ty, args[0], Some(args[1]), args.get(2).copied()),
            Op::AddressOf(buf) => {
                let at = self.address(buf, args[0]);
                self.out.pure(ty, "ptrtoint $0 to $T", &[at])
            }
            op => {
                let (values, out) = (self.exprs(args), &mut self.out);
                match op {
                    Op::Unary(op) => out.unary(op, ty, values[0]),
                    Op::Fma => out.overloaded("fma", &values),
                    Op::Select => out.select(values[0], values[1], values[2]),
                    Op::Reinterpret => out.bitcast(values[0], ty),
                    Op::After => values[1],
                    Op::Broadcast => out.broadcast(values[0], ty.lanes),
                    Op::Shuffle(list) => out.shuffle(&values, ir.list(list)),
                    Op::Permute => out.permute(values[0], values[1]),
                    Op::Reduce(op) => out.reduce(op, ty, values[0]),
                    _ => unreachable!("lowering left {}", ir.show(e)),
                }
            }
        }
    }

    /// Each atom times its factor, those of outer loops first.
    pub(super) fn terms(&mut self, form: &Linear) -> Vec<Value> {
        let term = |&(atom, factor): &(ExprId, i128)| {
            let (atom, size) = (self.expr(atom), factor as u64);
            let (name, by) = match size.is_power_of_two() {
                _ if size == 1 => return atom,
                true => ("shl", size.ilog2().into()),
                false => ("mul", size),
            };
            self.out.op_constant(name, atom, by)
        };
        let mut terms: Vec<Value> = form.terms.iter().map(term).collect();
        terms.sort_by_key(|&term| self.out.depth(term));
        terms
    }

    fn sum(&mut self, form: &Linear) -> Value {
        let mut terms = self.terms(form);
        // The constant joins the terms that leave the innermost loop, if any does.
        if form.constant != 0 || terms.is_empty() {
            let innermost = terms.last().map(|&term| self.out.depth(term));
            let outer =
                terms.iter().filter(|&&term| Some(self.out.depth(term)) < innermost).count();
            let at = if outer == 0 { terms.len() } else { outer };
            terms.insert(at, self.out.constant(Scalar::Index, form.constant as u64));
        }
        terms.into_iter().reduce(|a, b| self.out.op("add", a, b)).expect("it has a term")
    }

    fn binary(&mut self, op: BinOp, args: &[ExprId]) -> Value {
        let ty = self.ir.scalar(args[0]);
        if op == BinOp::Add
            && let Some(sum) = self.dot_product(args[0], args[1])
        {
            return sum;
        }
        match op {
            BinOp::Div | BinOp::Mod if !ty.is_float() => self.divide(op, args[0], args[1]),
            BinOp::Shl | BinOp::Shr => self.shift(op, args[0], args[1]),
            _ => {
                let mut values = self.exprs(args);
                if values.len() > 2 {
                    values.sort_by_key(|&value| self.out.depth(value));
                }
                let combined = values.into_iter().reduce(|a, b| self.out.binary(op, ty, a, b));
                combined.expect("it has operands")
            }
        }
    }

    fn shift(&mut self, op: BinOp, value: ExprId, count: ExprId) -> Value {
        let ty = self.ir.ty(value);
        let last = u64::from(ty.scalar.bits() - 1);
        let is_safe = Range::new(0, last.into()).contains(self.ir.range(count));
        let (value, count, out) = (self.expr(value), self.expr(count), &mut self.out);
        let name = match op {
            BinOp::Shl => "shl",
            _ if ty.scalar.is_signed() => "ashr",
            _ => "lshr",
        };
        if is_safe {
            return out.op(name, value, count);
        }
        let last = out.constant(ty, last);
        if name == "ashr" {
            let count = out.overloaded("umin", &[count, last]);
            return out.op(name, value, count);
        }
        // The poison of an overlong shift stays in the arm that is not chosen.
        let (fits, shifted) = (out.compare("icmp ule", count, last), out.op(name, value, count));
        let zero = out.constant(ty, 0);
        out.select(fits, shifted, zero)
    }
}

impl Writer {
    /// An instruction whose operands and result have one type.
    pub(super) fn op(&mut self, name: &str, a: Value, b: Value) -> Value {
        self.pure(self.ty(a), &format!("{name} $0, #1"), &[a, b])
    }

    pub(super) fn op_constant(&mut self, name: &str, a: Value, bits: u64) -> Value {
        let b = self.constant(self.data_type(a), bits);
        self.op(name, a, b)
    }

    pub(super) fn compare(&mut self, name: &str, a: Value, b: Value) -> Value {
        self.pure(self.data_type(a).of(Scalar::Bool), &format!("{name} $0, #1"), &[a, b])
    }

    pub(super) fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.pure(self.ty(then), "select $0, $1, $2", &[condition, then, otherwise])
    }

    /// An intrinsic whose result has the type of its first operand.
    pub(super) fn overloaded(&mut self, name: &str, operands: &[Value]) -> Value {
        let ty = self.data_type(operands[0]);
        self.intrinsic(ty, &format!("llvm.{name}.{}", mangled(ty)), operands)
    }

    pub(super) fn unary(&mut self, op: UnOp, ty: Type, a: Value) -> Value {
        let never_poison = self.constant(Scalar::Bool, 0);
        match op {
            UnOp::Not => self.op_constant("xor", a, u64::MAX),
            UnOp::Neg => self.pure(ty, "fneg $0", &[a]),
            UnOp::Abs if ty.scalar.is_float() => self.overloaded("fabs", &[a]),
            UnOp::Abs if ty.scalar.is_signed() => self.overloaded("abs", &[a, never_poison]),
            UnOp::Abs => a,
            UnOp::Sqrt => self.overloaded("sqrt", &[a]),
            UnOp::Floor => self.overloaded("floor", &[a]),
            UnOp::Ceil => self.overloaded("ceil", &[a]),
            // Few C libraries have `roundeven`, which is the same in the default rounding mode.
            UnOp::Round => self.overloaded("rint", &[a]),
            UnOp::Trunc => self.overloaded("trunc", &[a]),
            UnOp::Popcount => self.overloaded("ctpop", &[a]),
            UnOp::LeadingZeros => self.overloaded("ctlz", &[a, never_poison]),
            UnOp::TrailingZeros => self.overloaded("cttz", &[a, never_poison]),
        }
    }

    /// Any but a shift or a division of integers.
    pub(super) fn binary(&mut self, op: BinOp, ty: Scalar, a: Value, b: Value) -> Value {
        let by_type = |float, signed, unsigned| match ty {
            _ if ty.is_float() => float,
            _ if ty.is_signed() => signed,
            _ => unsigned,
        };
        match op {
            BinOp::Add => self.op(by_type("fadd", "add", "add"), a, b),
            BinOp::Sub => self.op(by_type("fsub", "sub", "sub"), a, b),
            BinOp::Mul => self.op(by_type("fmul", "mul", "mul"), a, b),
            BinOp::Div => self.op("fdiv", a, b),
            BinOp::Min | BinOp::Max if ty.is_float() => {
                let test = if op == BinOp::Min { "fcmp olt" } else { "fcmp ogt" };
                let first = self.compare(test, a, b);
                self.select(first, a, b)
            }
            BinOp::Min => self.overloaded(by_type("", "smin", "umin"), &[a, b]),
            BinOp::Max => self.overloaded(by_type("", "smax", "umax"), &[a, b]),
            BinOp::And => self.op("and", a, b),
            BinOp::Or => self.op("or", a, b),
            BinOp::Xor => self.op("xor", a, b),
            BinOp::SaturatingAdd => self.overloaded(by_type("", "sadd.sat", "uadd.sat"), &[a, b]),
            BinOp::SaturatingSub => self.overloaded(by_type("", "ssub.sat", "usub.sat"), &[a, b]),
            BinOp::Eq => self.compare(by_type("fcmp oeq", "icmp eq", "icmp eq"), a, b),
            BinOp::Ne => self.compare(by_type("fcmp une", "icmp ne", "icmp ne"), a, b),
            BinOp::Lt => self.compare(by_type("fcmp olt", "icmp slt", "icmp ult"), a, b),
            BinOp::Le => self.compare(by_type("fcmp ole", "icmp sle", "icmp ule"), a, b),
            BinOp::Mod | BinOp::Shl | BinOp::Shr => {
                unreachable!("{op:?} needs its operands' ranges")
            }
        }
    }
}
