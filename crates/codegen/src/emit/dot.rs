//! Horizontal sums of products of narrow integers, as x86's dot-product instructions.

use super::Emitter;
use super::value::Value;
use crate::cpu::Isa;
use oxyhalide_ir::{BinOp, ExprId, Ir, Op, Scalar};

/// The expression under any casts that keep its value.
fn uncast(ir: &Ir, mut e: ExprId) -> ExprId {
    while ir.op(e) == Op::Cast
        && ir.scalar(ir.args(e)[0]).is_integer()
        && ir.scalar(e).range().contains(ir.range(ir.args(e)[0]))
    {
        e = ir.args(e)[0];
    }
    e
}

impl Emitter<'_> {
    /// `addend + sums`, if `sums` adds up runs of such products in 32 bits.
    pub(super) fn dot_product(&mut self, addend: ExprId, sums: ExprId) -> Option<Value> {
        let (ir, ty) = (self.ir, self.ir.ty(sums));
        let is_sum =
            ir.op(sums) == Op::Reduce(BinOp::Add) && matches!(ty.scalar, Scalar::I32 | Scalar::U32);
        let terms = is_sum.then(|| ir.args(sums)[0])?;
        let product = uncast(ir, terms);
        let (a, b) = ir.as_binary(product, BinOp::Mul)?;
        let (a, b) = if ir.range(a).lo < 0 { (b, a) } else { (a, b) };
        let fits = |e: ExprId, ty: Scalar| ty.range().contains(ir.range(e));
        let is_exact = ir.scalar(product).range().contains(ir.range(a).times(ir.range(b)));
        let (lanes, run) = (ir.ty(terms).lanes, ir.ty(terms).lanes / ty.lanes);
        let is_bytes = |e| fits(e, Scalar::U8) || fits(e, Scalar::I8);
        let group = match () {
            () if run % 4 == 0 && is_bytes(a) && is_bytes(b) => 4,
            () if run % 2 == 0 && fits(a, Scalar::I16) && fits(b, Scalar::I16) => 2,
            () => return None,
        };
        let widest = match self.cpu.isa {
            Isa::Sse2 | Isa::Sse41 | Isa::Avx => 4,
            Isa::Avx2 => 8,
            Isa::Avx512 => 16,
            _ => return None,
        };
        let width =
            [16, 8, 4].into_iter().find(|&width| width <= widest && lanes % (width * group) == 0);
        let width = width.filter(|_| is_exact)?;
        let narrow = Scalar::integer(true, 32 / group);
        let signs = [a, b].map(|e| ir.range(e).lo < 0 || fits(e, Scalar::I8) && e == b);
        let [a, b] = [a, b].map(|e| {
            let (e, value) = (uncast(ir, e), self.expr(uncast(ir, e)));
            self.out.resize(value, ir.scalar(e).is_signed(), narrow)
        });
        let (addend, zero) = (self.expr(addend), self.out.constant(Scalar::I32.lanes(width), 0));
        let piece = |i: u32| {
            let [a, b] =
                [a, b].map(|factor| self.out.slice(factor, i * width * group, width * group));
            let start = if run == group { self.out.slice(addend, i * width, width) } else { zero };
            if group == 4 {
                self.add_quads(start, [a, b], signs)
            } else {
                self.add_pairs(start, a, b)
            }
        };
        let pieces: Vec<Value> = (0..lanes / group / width).map(piece).collect();
        let joined = self.out.shuffle(&pieces, &(0..(lanes / group).into()).collect::<Vec<_>>());
        if run == group {
            return Some(joined);
        }
        let reduced = self.out.reduce(BinOp::Add, ty, joined);
        Some(self.out.op("add", addend, reduced))
    }

    fn add_pairs(&mut self, start: Value, a: Value, b: Value) -> Value {
        let ty = self.out.data_type(start);
        let name = match ty.lanes {
            4 => "llvm.x86.sse2.pmadd.wd",
            8 => "llvm.x86.avx2.pmadd.wd",
            _ => "llvm.x86.avx512.pmaddw.d.512",
        };
        let sums = self.out.intrinsic(ty, name, &[a, b]);
        self.out.op("add", start, sums)
    }

    fn add_quads(&mut self, start: Value, bytes: [Value; 2], signs: [bool; 2]) -> Value {
        let ty = self.out.data_type(start);
        if signs == [false, true] && self.cpu.has_byte_dot_product() {
            let [a, b] = bytes.map(|factor| self.out.bitcast(factor, ty));
            let name = format!("llvm.x86.avx512.vpdpbusd.{}", 32 * ty.lanes);
            return self.out.intrinsic(ty, &name, &[start, a, b]);
        }
        // Shifts part the even bytes from the odd ones more cheaply than shuffles do.
        let [a, b] = [0, 1].map(|i| {
            let words = self.out.bitcast(bytes[i], Scalar::I16.lanes(2 * ty.lanes));
            let raised = self.out.op_constant("shl", words, 8);
            [raised, words]
                .map(|high| self.out.op_constant(if signs[i] { "ashr" } else { "lshr" }, high, 8))
        });
        let even = self.add_pairs(start, a[0], b[0]);
        self.add_pairs(even, a[1], b[1])
    }
}
