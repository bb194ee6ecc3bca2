//! The steps that make expressions. Operands must already have the types that the API converts to.

use super::{Item, Reader, Step, malformed};
use crate::expr::{BinOp, Kind, MathOp, UnOp, typing};
use crate::host::Host;
use crate::ops::{effect, message};
use crate::saved::words::Word;
use crate::shape::Field;
use crate::{Expr, Result, Type, clamp, likely, memoize_tag};

impl Reader<'_> {
    pub(super) fn operation(&self, name: &str, step: &mut Step) -> Result<Expr> {
        Ok(match name {
            "const" => {
                let ty: Type = step.word()?;
                let bits = u64::from_str_radix(&step.text()?, 16).ok();
                let bits = bits.filter(|bits| bits.checked_shr(ty.bits()).unwrap_or(0) == 0);
                Expr::from_bits(ty, bits.ok_or_else(|| step.expected("the bits of its type"))?)
            }
            "shape" => {
                let dim = self.image(step)?.dim(step.number()?);
                match step.word()? {
                    Field::Min => dim.min(),
                    Field::Extent => dim.extent(),
                    Field::Stride => dim.stride(),
                }
            }
            "call" => {
                let (source, element) = (self.source(step)?, step.number::<usize>()?);
                let (vars, types) = source.signature()?;
                self.charge(types.len() / 16)?;
                let ty = *types.get(element).ok_or_else(|| step.expected("an element"))?;
                let coordinates = step.list(|item| self.operand(item))?;
                if coordinates.iter().any(|coordinate| coordinate.ty() != Type::I32) {
                    return Err(step.expected("a list of i32 values"));
                }
                let coordinates = source.coordinates(vars.len(), coordinates)?;
                Expr::node(Kind::Call(source.callee(), element), ty, coordinates)
            }
            "call_extern" => {
                let Item::Extern(function) = self.item(step)? else {
                    return Err(step.expected("an extern function"));
                };
                function.call(step.list(|item| self.operand(item))?)
            }
            "print_if" | "fail_if" => {
                let when = typing::exactly("a condition", Type::Bool, self.operand(step)?)?;
                let (value, text) = (self.operand(step)?, step.text()?);
                let details = step.list(|item| self.operand(item))?;
                let host = if name == "print_if" { Host::Print } else { Host::Require };
                let host = host(message(&text, &details)?);
                Expr::node(Kind::After, value.ty(), [effect(host, when, details), value])
            }
            _ => return self.typed_operation(name, step),
        })
    }

    fn typed_operation(&self, name: &str, step: &mut Step) -> Result<Expr> {
        let kind = kind_named(name).ok_or_else(|| {
            malformed(format!("this release does not know the step {name:?}"))
                .help("upgrade oxyhalide")
        })?;
        let (ty, mut args) = (step.word()?, Vec::new());
        while !step.is_empty() {
            args.push(self.operand(step)?);
        }
        let types: Vec<Type> = args.iter().map(Expr::ty).collect();
        if !is_well_typed(&kind, ty, &types) {
            let types: Vec<_> = types.iter().take(4).map(Type::to_string).collect();
            return Err(malformed(format!("{name:?} cannot make {ty} of ({})", types.join(", "))));
        }
        Ok(match kind {
            Kind::MemoizeTag => {
                self.charge_for(&args[1..])?;
                memoize_tag(&args[0], &args[1..])
            }
            // Where the promise was true, this has the same value and the same bounds.
            Kind::Promise if !self.loader.is_trusting => {
                self.has_clamped.set(true);
                clamp(likely(&args[0]), &args[1], &args[2])
            }
            kind => Expr::node(kind, ty, args),
        })
    }
}

fn kind_named(name: &str) -> Option<Kind> {
    Some(match name {
        "undef" => Kind::Undef,
        "fma" => Kind::Fma,
        "select" => Kind::Select,
        "cast" => Kind::Cast,
        "reinterpret" => Kind::Reinterpret,
        "likely" => Kind::Likely,
        "strict_float" => Kind::Strict,
        "promise_clamped" => Kind::Promise,
        "memoize_tag" => Kind::MemoizeTag,
        _ => (UnOp::parse(name).map(Kind::Unary))
            .or(BinOp::parse(name).map(Kind::Binary))
            .or(MathOp::parse(name).map(Kind::Math))?,
    })
}

fn is_well_typed(kind: &Kind, ty: Type, args: &[Type]) -> bool {
    let all_are = |count| args.len() == count && args.iter().all(|&arg| arg == ty);
    let is_wide_float = matches!(ty, Type::F32 | Type::F64);
    match (kind, args) {
        (Kind::Undef, []) => true,
        (Kind::Likely | Kind::Strict, _) => all_are(1),
        (Kind::MemoizeTag, &[value, ..]) => value == ty,
        (Kind::Promise, _) => all_are(3) && ty.is_integer(),
        (Kind::Fma, _) => all_are(3) && is_wide_float,
        (Kind::Math(MathOp::Pow | MathOp::FastPow | MathOp::Atan2 | MathOp::Hypot), _) => {
            all_are(2) && is_wide_float
        }
        (Kind::Math(_), _) => all_are(1) && is_wide_float,
        (Kind::Select, &[Type::Bool, a, b]) => [a, b] == [ty; 2],
        (Kind::Cast, &[from]) => from != ty && ![from, ty].contains(&Type::Handle),
        (Kind::Reinterpret, &[from]) => from != ty && from.bits() == ty.bits(),
        (Kind::Unary(op), _) => all_are(1) && unary_takes(*op, ty),
        (Kind::Binary(op), &[a, b]) => {
            a == b && binary_takes(*op, a) && ty == if op.is_comparison() { Type::Bool } else { a }
        }
        _ => false,
    }
}

fn unary_takes(op: UnOp, ty: Type) -> bool {
    use UnOp::*;
    match op {
        Not => ty.is_integer() || ty == Type::Bool,
        Abs => ty.is_int() || ty.is_float(),
        Popcount | LeadingZeros | TrailingZeros => ty.is_integer(),
        Neg | Sqrt | Floor | Ceil | Round | Trunc => ty.is_float(),
    }
}

fn binary_takes(op: BinOp, ty: Type) -> bool {
    use BinOp::*;
    match op {
        Eq | Ne => true,
        Add | Sub | Mul | Div | Min | Max | Lt | Le => ty.is_integer() || ty.is_float(),
        And | Or | Xor => ty.is_integer() || ty == Type::Bool,
        Mod | Shl | Shr | SaturatingAdd | SaturatingSub => ty.is_integer(),
    }
}
