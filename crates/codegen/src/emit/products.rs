//! Products of narrow integers as x86's own instructions, where LLVM would miss them: dot products
//! and high halves.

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
    fn x86_vector_bytes(&self) -> Option<u32> {
        match self.cpu.isa {
            Isa::Sse2 | Isa::Sse41 | Isa::Avx => Some(16),
            Isa::Avx2 => Some(32),
            Isa::Avx512 => Some(64),
            _ => None,
        }
    }

    /// The low 16 bits of `e`, if it is `(a * b) >> 16` for factors of one 16-bit type, or
    /// `(a * b + (1 << 14)) >> 15` for signed ones.
    pub(super) fn high_product(&mut self, e: ExprId) -> Option<Value> {
        let (ir, lanes) = (self.ir, self.ir.ty(e).lanes);
        let (shifted, count) = ir.as_binary(e, BinOp::Shr)?;
        let (product, types): (_, &[Scalar]) = match ir.as_int(count)? {
            16 => (shifted, &[Scalar::U16, Scalar::I16]),
            15 if self.cpu.isa != Isa::Sse2 => {
                let (product, half) = ir.as_binary(shifted, BinOp::Add)?;
                (ir.as_int(half) == Some(1 << 14)).then_some((product, &[Scalar::I16][..]))?
            }
            _ => return None,
        };
        let (a, b) = ir.as_binary(product, BinOp::Mul)?;
        let holds = |ty: &Scalar| ty.range().contains(ir.range(a).union(ir.range(b)));
        let narrow = types.iter().copied().find(holds)?;
        let width = (self.x86_vector_bytes()? / 2).min(lanes);
        let (rounds, sign) = (product != shifted, if narrow.is_signed() { "" } else { "u" });
        let name = match width {
            _ if ir.scalar(e).bits() < 32 || !lanes.is_multiple_of(width) => return None,
            8 if rounds => "llvm.x86.ssse3.pmul.hr.sw.128".to_owned(),
            16 if rounds => "llvm.x86.avx2.pmul.hr.sw".to_owned(),
            32 if rounds => "llvm.x86.avx512.pmul.hr.sw.512".to_owned(),
            8 => format!("llvm.x86.sse2.pmulh{sign}.w"),
            16 => format!("llvm.x86.avx2.pmulh{sign}.w"),
            32 => format!("llvm.x86.avx512.pmulh{sign}.w.512"),
            _ => return None,
        };
        let factors = [a, b].map(|e| self.factor(e, narrow));
        let piece = |start: u32| {
            let factors = factors.map(|factor| self.out.slice(factor, start, width));
            self.out.intrinsic(narrow.lanes(width), &name, &factors)
        };
        let pieces: Vec<Value> = (0..lanes).step_by(width as usize).map(piece).collect();
        Some(self.out.shuffle(&pieces, &(0..lanes.into()).collect::<Vec<_>>()))
    }

    /// A vector whose values fit `narrow`, in that width.
    fn factor(&mut self, e: ExprId, narrow: Scalar) -> Value {
        let (e, lanes) = (uncast(self.ir, e), self.ir.ty(e).lanes);
        let is_splat = self.ir.op(e) == Op::Broadcast;
        let value = self.expr(if is_splat { self.ir.args(e)[0] } else { e });
        let value = self.out.resize(value, self.ir.scalar(e).is_signed(), narrow);
        if is_splat { self.out.broadcast(value, lanes) } else { value }
    }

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
        let widest = self.x86_vector_bytes()? / 4;
        let width =
            [16, 8, 4].into_iter().find(|&width| width <= widest && lanes % (width * group) == 0);
        let width = width.filter(|_| is_exact)?;
        let narrow = Scalar::integer(true, 32 / group);
        let signs = [a, b].map(|e| ir.range(e).lo < 0 || fits(e, Scalar::I8) && e == b);
        let [a, b] = [a, b].map(|e| self.factor(e, narrow));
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
