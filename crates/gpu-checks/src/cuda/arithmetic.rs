//! What PTX's instructions compute, by NVIDIA's description of the instruction set.

use std::cmp::Ordering::{self, Equal, Greater, Less};

pub type Operation = Box<dyn Fn([u64; 4]) -> u64 + Send + Sync>;

#[derive(Clone, Copy)]
pub struct Type {
    /// `s`, `u`, `b` or `f`.
    kind: u8,
    pub bits: u32,
}

impl Type {
    pub fn named(name: &str) -> Option<Type> {
        let (kind, bits) = if name == "pred" { ("b", "1") } else { name.split_at_checked(1)? };
        let ty = Type { kind: kind.as_bytes()[0], bits: bits.parse().ok()? };
        ("sub".contains(kind) || (kind == "f" && ty.bits >= 32)).then_some(ty)
    }

    /// The value in a register's low bits.
    pub fn integer(self, raw: u64) -> i128 {
        let spare = 64 - self.bits;
        if self.kind == b's' {
            ((raw << spare) as i64 >> spare).into()
        } else {
            (raw << spare >> spare).into()
        }
    }

    fn float(self, raw: u64) -> f64 {
        if self.bits == 32 { f32::from_bits(raw as u32).into() } else { f64::from_bits(raw) }
    }

    /// For the four operations and square roots, rounding twice is rounding once.
    fn rounded(self, value: f64) -> u64 {
        if self.bits == 32 { (value as f32).to_bits().into() } else { value.to_bits() }
    }

    fn compare(self, a: u64, b: u64) -> Option<Ordering> {
        match self.kind {
            b'f' => self.float(a).partial_cmp(&self.float(b)),
            _ => Some(self.integer(a).cmp(&self.integer(b))),
        }
    }
}

fn boxed(operation: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Option<Operation> {
    Some(Box::new(operation))
}

/// The instruction of these words, such as `mul`, `hi`, `u32`.
pub fn operation(words: &[&str]) -> Option<Operation> {
    let (last, words) = words.split_last()?;
    let ty = Type::named(last)?;
    match words {
        ["mov"] => boxed(move |[a, ..]| ty.integer(a) as u64),
        ["selp"] => boxed(|[a, b, condition, _]| if condition & 1 == 1 { a } else { b }),
        ["setp", test] => comparison(test, ty),
        ["cvt", rounding @ .., to] => conversion(rounding, Type::named(to)?, ty),
        _ if ty.kind == b'f' => of_floats(words, ty),
        _ => of_integers(words, ty).or_else(|| of_bits(words, ty)),
    }
}

pub fn atomic(name: &str, ty: Type) -> Option<Operation> {
    match name {
        "exch" => boxed(|[_, new, ..]| new),
        "cas" => boxed(
            move |[old, seen, new, _]| if ty.integer(old) == ty.integer(seen) { new } else { old },
        ),
        "add" if ty.kind == b'f' => of_floats(&["add", "rn"], ty),
        _ => of_integers(&[name], ty),
    }
}

fn comparison(test: &str, ty: Type) -> Option<Operation> {
    let if_unordered = test == "nan" || (test.len() == 3 && test.ends_with('u'));
    let passing: &[Ordering] = match &test[..2] {
        "eq" => &[Equal],
        "ne" => &[Less, Greater],
        "lt" | "lo" => &[Less],
        "le" | "ls" => &[Less, Equal],
        "gt" | "hi" => &[Greater],
        "ge" | "hs" => &[Greater, Equal],
        "nu" => &[Less, Equal, Greater],
        "na" => &[],
        _ => return None,
    };
    boxed(move |[a, b, ..]| {
        ty.compare(a, b).map_or(if_unordered, |order| passing.contains(&order)).into()
    })
}

fn conversion(rounding: &[&str], to: Type, from: Type) -> Option<Operation> {
    let round: fn(f64) -> f64 = match rounding {
        [] | ["rn"] => |value| value,
        ["rni"] => f64::round_ties_even,
        ["rzi"] => f64::trunc,
        ["rmi"] => f64::floor,
        ["rpi"] => f64::ceil,
        _ => return None,
    };
    let least = if to.kind == b's' { -1i128 << (to.bits - 1) } else { 0 };
    boxed(move |[a, ..]| match (from.kind, to.kind) {
        (b'f', b'f') => to.rounded(round(from.float(a))),
        // A card gives no zero for the NaN of an `f64`, nor for any NaN made 64 bits wide.
        (b'f', _) if from.float(a).is_nan() && from.bits.max(to.bits) == 64 => 1 << (to.bits - 1),
        (b'f', _) => (round(from.float(a)) as i128).clamp(least, least + (1 << to.bits) - 1) as u64,
        (_, b'f') if to.bits == 32 => (from.integer(a) as f32).to_bits().into(),
        (_, b'f') => (from.integer(a) as f64).to_bits(),
        _ => to.integer(from.integer(a) as u64) as u64,
    })
}

/// An operation that names no rounding is unknown, since the assembler could fuse it with another.
fn of_floats(words: &[&str], ty: Type) -> Option<Operation> {
    let sign = 1 << (ty.bits - 1);
    let compute: fn(f64, f64, f64) -> f64 = match words {
        ["neg"] => return boxed(move |[a, ..]| a ^ sign),
        ["abs"] => return boxed(move |[a, ..]| a & !sign),
        ["copysign"] => return boxed(move |[a, b, ..]| a & sign | b & !sign),
        ["add", "rn"] => |a, b, _| a + b,
        ["sub", "rn"] => |a, b, _| a - b,
        ["mul", "rn"] => |a, b, _| a * b,
        ["div", "rn"] => |a, b, _| a / b,
        ["rcp", "rn"] => |a, _, _| 1.0 / a,
        ["sqrt", "rn"] => |a, _, _| a.sqrt(),
        ["fma", "rn"] if ty.bits == 32 => |a, b, c| (a as f32).mul_add(b as f32, c as f32).into(),
        ["fma", "rn"] => f64::mul_add,
        ["min"] => |a, b, _| {
            if a == b && a.is_sign_positive() {
                b
            } else if a == b {
                a
            } else {
                a.min(b)
            }
        },
        ["max"] => |a, b, _| {
            if a == b && a.is_sign_negative() {
                b
            } else if a == b {
                a
            } else {
                a.max(b)
            }
        },
        _ => return None,
    };
    boxed(move |[a, b, c, _]| ty.rounded(compute(ty.float(a), ty.float(b), ty.float(c))))
}

fn of_integers(words: &[&str], ty: Type) -> Option<Operation> {
    if let ["mul" | "mad", part] = words {
        // The third operand of `mul` is 0.
        let shift = if *part == "hi" { ty.bits } else { 0 };
        let product = move |a, b| (ty.integer(a).wrapping_mul(ty.integer(b)) >> shift) as u64;
        return boxed(move |[a, b, c, _]| product(a, b).wrapping_add(c));
    }
    let compute: fn(i128, i128) -> i128 = match words {
        ["add"] => |a, b| a + b,
        ["sub"] => |a, b| a - b,
        ["div"] => |a, b| a.checked_div(b).unwrap_or(-1),
        ["rem"] => |a, b| a.checked_rem(b).unwrap_or(-1),
        ["min"] => i128::min,
        ["max"] => i128::max,
        ["abs"] => |a, _| a.abs(),
        ["neg"] => |a, _| -a,
        ["and"] => |a, b| a & b,
        ["or"] => |a, b| a | b,
        ["xor"] => |a, b| a ^ b,
        ["not"] => |a, _| !a,
        ["popc"] => |a, _| a.count_ones().into(),
        _ => return None,
    };
    boxed(move |[a, b, ..]| compute(ty.integer(a), ty.integer(b)) as u64)
}

fn of_bits(words: &[&str], ty: Type) -> Option<Operation> {
    let steps = move |count: u64| (count as u32).min(ty.bits);
    let pair = |low: u64, high: u64| high << 32 | u64::from(low as u32);
    match *words {
        ["shl"] => boxed(move |[a, by, ..]| (ty.integer(a) << steps(by)) as u64),
        ["shr"] => boxed(move |[a, by, ..]| (ty.integer(a) >> steps(by)) as u64),
        ["clz"] => boxed(move |[a, ..]| (ty.integer(a).leading_zeros() + ty.bits - 128).into()),
        ["brev"] => boxed(move |[a, ..]| a.reverse_bits() >> (64 - ty.bits)),
        ["bfe"] => boxed(move |[a, at, length, _]| match (length & 255).min(64) as u32 {
            0 => 0,
            bits => Type { bits, ..ty }.integer((ty.integer(a) >> steps(at & 255)) as u64) as u64,
        }),
        ["bfi"] => boxed(move |[field, whole, at, length]| {
            let (mask, at) = ((1u128 << steps(length & 255)) - 1, steps(at & 255));
            whole & !((mask << at) as u64) | ((u128::from(field) & mask) << at) as u64
        }),
        ["shf", side, mode] => {
            let (is_left, wraps) = (side == "l", mode == "wrap");
            boxed(move |[low, high, by, _]| {
                let by = if wraps { by as u32 % 32 } else { steps(by) };
                if is_left { pair(low, high) << by >> 32 } else { pair(low, high) >> by }
            })
        }
        ["prmt"] => boxed(move |[low, high, picks, _]| {
            let byte = |pick: u64| match pair(low, high).to_le_bytes()[pick as usize & 7] {
                byte if pick & 8 != 0 => (byte as i8 >> 7) as u8,
                byte => byte,
            };
            u32::from_le_bytes([0, 4, 8, 12].map(|at| byte(picks >> at))).into()
        }),
        _ => None,
    }
}
