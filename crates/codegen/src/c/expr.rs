//! Expressions. None has undefined behaviour, whatever its data holds.

use super::helpers::unsigned;
use super::{Dialect, Name, Printer};
use oxyhalide_ir::{BinOp, BufId, ExprId, Op, Range, Scalar, UnOp};

impl<D: Dialect> Printer<'_, D> {
    /// A name or a literal, once the lines that it needs are printed.
    pub fn expr(&mut self, e: ExprId) -> String {
        let (ty, is_pure) = (self.ir.scalar(e), self.ir.is_pure(e));
        assert!(!self.ir.ty(e).is_vector(), "lowering left a vector");
        let known = self.body.blocks.iter().rev().find_map(|values| values.get(&e));
        if let Some(name) = known.or(self.body.read.get(&e)) {
            return name.clone();
        }
        match self.ir.op(e) {
            Op::Const(bits) => return self.literal(ty, bits),
            Op::Var(var) => return self.name(Name::Var(var), ty).to_string(),
            _ => {}
        }
        let value = self.compute(e);
        let name = format!("v{}", self.tick());
        self.line(format_args!("const {} {name} = {value};", D::type_name(ty)));
        let values = self.body.blocks.last_mut().filter(|_| is_pure);
        values.unwrap_or(&mut self.body.read).insert(e, name.clone());
        name
    }

    /// Makes `e`, a read, stand for `name` in the rest of this statement.
    pub fn assume(&mut self, e: ExprId, name: &str) {
        self.body.read.insert(e, name.to_owned());
    }

    /// The name that `assume` gave.
    pub fn assumed(&self, e: ExprId) -> Option<String> {
        self.body.read.get(&e).cloned()
    }

    pub fn element(&mut self, buf: BufId, index: ExprId) -> String {
        format!("{}[{}]", self.name(Name::Buf(buf), self.ir.buffer(buf).ty), self.expr(index))
    }

    pub(super) fn discard(&mut self, e: ExprId) {
        let value = self.expr(e);
        self.line(format_args!("(void){value};"));
    }

    /// A constant of exactly this type.
    pub fn literal(&mut self, ty: Scalar, bits: u64) -> String {
        let (wide, number) = (if ty.bits() == 64 { D::WIDE_SUFFIX } else { "" }, ty.decode(bits));
        match ty {
            Scalar::F32 if f32::from_bits(bits as u32).is_finite() => {
                format!("({}f)", hexadecimal(f32::from_bits(bits as u32).into()))
            }
            Scalar::F64 if f64::from_bits(bits).is_finite() => {
                format!("({})", hexadecimal(f64::from_bits(bits)))
            }
            Scalar::F32 | Scalar::F64 => {
                let bits = self.literal(unsigned(ty), bits);
                self.reinterpret(unsigned(ty), ty, &bits)
            }
            _ if ty.bits() < 32 => format!("(({}){number})", D::type_name(ty)),
            _ if !ty.is_signed() => format!("{number}U{wide}"),
            // The least value has no literal, since a minus sign is an operator.
            _ if bits == 1 << (ty.bits() - 1) => format!("({}{wide} - 1)", number + 1),
            _ if number < 0 => format!("({number}{wide})"),
            _ => format!("{number}{wide}"),
        }
    }

    /// A scalar's bits, zero-extended to 64.
    pub fn word(&mut self, e: ExprId) -> String {
        let (ty, value) = (self.ir.scalar(e), self.expr(e));
        format!("({}){}", D::type_name(Scalar::U64), self.reinterpret(ty, unsigned(ty), &value))
    }

    /// The opposite of `word`.
    pub fn unpack(&mut self, word: &str, ty: Scalar) -> String {
        self.reinterpret(unsigned(ty), ty, &format!("({}){word}", D::type_name(unsigned(ty))))
    }

    fn compute(&mut self, e: ExprId) -> String {
        let ir = self.ir;
        let (ty, args) = (ir.scalar(e), ir.args(e));
        match ir.op(e) {
            Op::Load(buf) if ty == Scalar::Bool => format!("{} != 0", self.element(buf, args[0])),
            Op::Load(buf) => self.element(buf, args[0]),
            Op::Host(_) | Op::AddressOf(_) | Op::Shuffle(_) => D::effect(self, e),
            Op::After => {
                self.discard(args[0]);
                self.expr(args[1])
            }
            Op::Sum(_) => {
                let form = ir.linear(e);
                let mut terms = Vec::new();
                for &(atom, factor) in form.terms.iter() {
                    let (atom, by) = (self.expr(atom), self.literal(ty, factor as u64));
                    terms.push(if factor == 1 { atom } else { format!("{atom} * {by}") });
                }
                terms.extend((form.constant != 0).then(|| self.literal(ty, form.constant as u64)));
                terms.join(" + ")
            }
            op => {
                let values: Vec<String> = args.iter().map(|&arg| self.expr(arg)).collect();
                match op {
                    Op::Unary(op) => self.unary(op, ty, &values[0]),
                    Op::Binary(op) => {
                        let ranges = [0, 1].map(|i| ir.range(args[i]));
                        let apply = |a: String, b: String| {
                            self.binary(op, ir.scalar(args[0]), [&a, &b], ranges)
                        };
                        values.into_iter().reduce(apply).expect("it has operands")
                    }
                    Op::Fma => format!("{}({})", D::maths("fma", ty), values.join(", ")),
                    Op::Select => format!("{} ? {} : {}", values[0], values[1], values[2]),
                    Op::Cast => self.cast(ir.scalar(args[0]), ty, &values[0]),
                    Op::Reinterpret => self.reinterpret(ir.scalar(args[0]), ty, &values[0]),
                    _ => unreachable!("lowering left {}", ir.show(e)),
                }
            }
        }
    }

    fn unary(&mut self, op: UnOp, ty: Scalar, a: &str) -> String {
        let maths = |name| format!("{}({a})", D::maths(name, ty));
        match op {
            UnOp::Not if ty == Scalar::Bool => format!("!{a}"),
            UnOp::Not => format!("({})~{a}", D::type_name(ty)),
            UnOp::Neg => format!("-{a}"),
            UnOp::Abs if ty.is_float() => maths("fabs"),
            UnOp::Abs if !ty.is_signed() => a.to_owned(),
            UnOp::Sqrt => {
                format!("({}){}({})", D::type_name(ty), D::maths("sqrt", ty), D::exactly(ty, a))
            }
            UnOp::Floor => maths("floor"),
            UnOp::Ceil => maths("ceil"),
            UnOp::Round => maths("rint"),
            UnOp::Trunc => maths("trunc"),
            _ => self.unary_helper(op, ty, a),
        }
    }

    fn binary(&mut self, op: BinOp, ty: Scalar, [a, b]: [&str; 2], ranges: [Range; 2]) -> String {
        let name = D::type_name(ty);
        let plain = |sign| format!("({name})({a} {sign} {b})");
        // Narrower types would be promoted to `int`, whose overflow is undefined.
        let wide = D::type_name(Scalar::integer(false, ty.bits().max(32)));
        let wrapping = |sign| format!("({name})(({wide}){a} {sign} ({wide}){b})");
        let arithmetic = |sign| if ty.is_float() { plain(sign) } else { wrapping(sign) };
        let is_natural = ranges[0].lo >= 0 && ranges[1].lo > 0;
        let is_short = Range::new(0, (ty.bits() - 1).into()).contains(ranges[1]);
        match op {
            BinOp::Add => arithmetic("+"),
            BinOp::Sub => arithmetic("-"),
            BinOp::Mul => arithmetic("*"),
            BinOp::Div if ty.is_float() => {
                format!("({name})({} / {})", D::exactly(ty, a), D::exactly(ty, b))
            }
            BinOp::Div if is_natural => plain("/"),
            BinOp::Mod if is_natural => plain("%"),
            BinOp::And => plain("&"),
            BinOp::Or => plain("|"),
            BinOp::Xor => plain("^"),
            BinOp::Shl if is_short => wrapping("<<"),
            BinOp::Shr if is_short => plain(">>"),
            BinOp::Eq => format!("{a} == {b}"),
            BinOp::Ne => format!("{a} != {b}"),
            BinOp::Lt => format!("{a} < {b}"),
            BinOp::Le => format!("{a} <= {b}"),
            _ => self.binary_helper(op, ty, a, b),
        }
    }

    fn cast(&mut self, from: Scalar, to: Scalar, a: &str) -> String {
        match to {
            Scalar::Bool if from.is_float() => format!("{a} != 0"),
            Scalar::Bool => format!("({})({a} & 1)", D::type_name(to)),
            _ if from.is_float() && !to.is_float() => self.saturate(from, to, a),
            _ => format!("({}){a}", D::type_name(to)),
        }
    }
}

/// A finite value, exactly. No `f32` is subnormal here.
pub(super) fn hexadecimal(value: f64) -> String {
    let (bits, sign) = (value.abs().to_bits(), if value.is_sign_negative() { "-" } else { "" });
    let (field, fraction) = ((bits >> 52) as i32, format!("{:013x}", bits & ((1 << 52) - 1)));
    let exponent = if bits == 0 { 0 } else { field.max(1) - 1023 };
    format!("{sign}0x{}.{}p{exponent}", field.min(1), fraction.trim_end_matches('0'))
}
