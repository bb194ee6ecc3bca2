//! The operations that C lacks, as small functions that are defined when first used.
//!
//! In their text, `$T` is the operands' type, `$U` the unsigned one of its size, and `$W` an
//! unsigned one that is not promoted.

use super::expr::hexadecimal;
use super::{Dialect, Printer};
use oxyhalide_ir::{BinOp, Scalar, UnOp};

pub(super) fn unsigned(ty: Scalar) -> Scalar {
    Scalar::integer(false, ty.bits().max(8))
}

impl<D: Dialect> Printer<'_, D> {
    /// A call of the function whose parameters are `a` and perhaps `b`.
    fn helper(
        &mut self,
        name: &str,
        ty: Scalar,
        result: Scalar,
        body: &str,
        args: &[&str],
    ) -> String {
        let name = format!("oxy_{}_{ty}", name.to_lowercase());
        self.helpers.entry(name.clone()).or_insert_with(|| {
            let parameters = if args.len() == 1 { "$T a" } else { "$T a, $T b" };
            let head = format!("{} {} {name}({parameters})", D::HELPER, D::type_name(result));
            let wide = Scalar::integer(false, ty.bits().max(32));
            let fill = |text: &str| {
                let types = [("$T", ty), ("$U", unsigned(ty)), ("$W", wide)];
                types
                    .iter()
                    .fold(text.to_owned(), |text, (mark, ty)| text.replace(mark, D::type_name(*ty)))
            };
            (fill(&head), fill(body))
        });
        format!("{name}({})", args.join(", "))
    }

    pub(super) fn reinterpret(&mut self, from: Scalar, to: Scalar, a: &str) -> String {
        match from.is_float() != to.is_float() {
            true => {
                self.helper(&format!("{to}_bits_of"), from, to, &D::reinterpret(from, to), &[a])
            }
            false => format!("({}){a}", D::type_name(to)),
        }
    }

    pub(super) fn unary_helper(&mut self, op: UnOp, ty: Scalar, a: &str) -> String {
        let bits = ty.bits();
        let count =
            |test, step| format!("$T n = 0; for ($W rest = ($U)a; {test}; {step}) n++; return n;");
        let body = match op {
            UnOp::Abs => "return a < 0 ? ($T)(0 - ($W)a) : a;".to_owned(),
            UnOp::Popcount => count("rest != 0".to_owned(), "rest &= rest - 1"),
            UnOp::LeadingZeros => {
                count(format!("n < {bits} && !(rest >> {})", bits - 1), "rest <<= 1")
            }
            UnOp::TrailingZeros => count(format!("n < {bits} && !(rest & 1)"), "rest >>= 1"),
            _ => unreachable!("C has {op:?}"),
        };
        self.helper(&format!("{op:?}"), ty, ty, D::count_bits(op).unwrap_or(&body), &[a])
    }

    pub(super) fn binary_helper(&mut self, op: BinOp, ty: Scalar, a: &str, b: &str) -> String {
        let (bits, last) = (ty.bits(), ty.bits() - 1);
        // What a signed result saturates to, by the sign of `a`.
        let limit = format!("($T)((($W)1 << {last}) - (a < 0 ? 0 : 1))");
        let body = match (op, ty.is_signed()) {
            (BinOp::Min, _) => "return a < b ? a : b;",
            (BinOp::Max, _) => "return a > b ? a : b;",
            (BinOp::Div, false) => "return b == 0 ? 0 : ($T)(a / b);",
            (BinOp::Mod, false) => "return b == 0 ? 0 : ($T)(a % b);",
            (BinOp::Div, true) => {
                "if (b == 0 || b == -1) return ($T)(($W)a * ($W)b); \
                 return ($T)(a / b - (a % b >= 0 ? 0 : b > 0 ? 1 : -1));"
            }
            (BinOp::Mod, true) => {
                "if (b == 0 || b == -1) return 0; \
                 return ($T)(a % b >= 0 ? a % b : b > 0 ? a % b + b : a % b - b);"
            }
            (BinOp::Shl, _) => &format!("return ($U)b < {bits} ? ($T)(($W)a << b) : 0;"),
            (BinOp::Shr, false) => &format!("return b < {bits} ? ($T)(a >> b) : 0;"),
            (BinOp::Shr, true) => &format!("return ($T)(a >> (($U)b < {bits} ? b : {last}));"),
            (BinOp::SaturatingAdd, false) => "$T c = ($T)(a + b); return c < a ? ($T)-1 : c;",
            (BinOp::SaturatingSub, false) => "return a > b ? ($T)(a - b) : 0;",
            (BinOp::SaturatingAdd, true) => &format!(
                "$T c = ($T)(($W)a + ($W)b); return ((a ^ c) & (b ^ c)) < 0 ? {limit} : c;"
            ),
            (BinOp::SaturatingSub, true) => &format!(
                "$T c = ($T)(($W)a - ($W)b); return ((a ^ b) & (a ^ c)) < 0 ? {limit} : c;"
            ),
            _ => unreachable!("C has {op:?}"),
        };
        self.helper(&format!("{op:?}"), ty, ty, body, &[a, b])
    }

    /// From a float to an integer. The two limits are powers of two, or zero, and so exact.
    pub(super) fn saturate(&mut self, from: Scalar, to: Scalar, a: &str) -> String {
        let to = if to == Scalar::Index { Scalar::I64 } else { to };
        let (range, suffix) = (to.range(), if from == Scalar::F32 { "f" } else { "" });
        let [low, past] = [range.lo, range.hi + 1].map(|end| hexadecimal(end as f64) + suffix);
        let [zero, least, most] =
            [0, range.lo, range.hi].map(|end| self.literal(to, end as u64 & to.mask()));
        let body = format!(
            "return a >= {past} ? {most} : a > {low} ? ({})a : a == a ? {least} : {zero};",
            D::type_name(to)
        );
        self.helper(&format!("{to}_from"), from, to, &body, &[a])
    }
}
