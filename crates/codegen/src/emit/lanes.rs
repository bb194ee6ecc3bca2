//! Moving values between lanes: broadcasts, shuffles and horizontal reductions.

use super::Emitter;
use super::value::{Value, mangled};
use super::writer::Writer;
use oxyhalide_ir::{BinOp, ExprId, Op, Scalar, Type};

impl Emitter<'_> {
    /// Each lane of an `I32` or `I64` vector, in 64 bits.
    pub(super) fn each_lane_as_index(&mut self, e: ExprId) -> Vec<Value> {
        let ir = self.ir;
        if let Op::Lanes(list) = ir.op(e) {
            return ir
                .list(list)
                .iter()
                .map(|&v| self.out.constant(Scalar::I64, v as u64))
                .collect();
        }
        let (vector, lanes, out) = (self.expr(e), ir.ty(e).lanes, &mut self.out);
        // A move out of a vector costs two instructions, so small offsets leave several at a time.
        let packs = |ty: &Scalar| ty.range().contains(ir.range(e)) && lanes % (64 / ty.bits()) == 0;
        let Some(narrow) = [Scalar::U16, Scalar::U32].into_iter().find(packs) else {
            let lane = |lane: u32| {
                let value = out.lane(vector, lane.into());
                out.resize(value, true, Scalar::I64)
            };
            return (0..lanes).map(lane).collect();
        };
        let (vector, each) = (out.resize(vector, false, narrow), 64 / narrow.bits());
        let words = out.bitcast(vector, Scalar::U64.lanes(lanes / each));
        let lane = |lane: u32| {
            let word = out.lane(words, (lane / each).into());
            let lowered = out.op_constant("lshr", word, (lane % each * narrow.bits()).into());
            out.op_constant("and", lowered, narrow.mask())
        };
        (0..lanes).map(lane).collect()
    }
}

impl Writer {
    fn lane_count(&self, value: Value) -> i64 {
        self.data_type(value).lanes.into()
    }

    pub(super) fn lane(&mut self, vector: Value, lane: i64) -> Value {
        match self.data_type(vector) {
            ty if ty.is_vector() => {
                self.pure(ty.scalar, &format!("extractelement $0, i64 {lane}"), &[vector])
            }
            _ => vector,
        }
    }

    pub(super) fn vector_of(&mut self, scalars: &[Value]) -> Value {
        let ty = self.data_type(scalars[0]).scalar.lanes(scalars.len() as u32);
        if !ty.is_vector() {
            return scalars[0];
        }
        let empty = self.literal(ty, "poison".to_owned());
        scalars.iter().enumerate().fold(empty, |vector, (lane, &scalar)| {
            self.pure(ty, &format!("insertelement $0, $1, i64 {lane}"), &[vector, scalar])
        })
    }

    pub(super) fn broadcast(&mut self, scalar: Value, lanes: u32) -> Value {
        let ty = self.data_type(scalar).scalar.lanes(lanes);
        let first = self.pure(ty, "insertelement $T poison, $0, i64 0", &[scalar]);
        let all = format!("shufflevector $0, $T poison, <{lanes} x i32> zeroinitializer");
        self.pure(ty, &all, &[first])
    }

    /// Lanes of one or two vectors of one type.
    fn pick(&mut self, a: Value, b: Option<Value>, picks: &[i64]) -> Value {
        let (ty, lanes) = (self.data_type(a), self.lane_count(a));
        match (picks, b) {
            (&[lane], Some(b)) if lane >= lanes => self.lane(b, lane - lanes),
            (&[lane], _) => self.lane(a, lane),
            _ if picks.iter().copied().eq(0..lanes) => a,
            _ => {
                let b = b.unwrap_or_else(|| self.literal(ty, "poison".to_owned()));
                let mask = self.constant_lanes(Scalar::I32, picks);
                let result = ty.scalar.lanes(picks.len() as u32);
                self.pure(result, "shufflevector $0, $1, $2", &[a, b, mask])
            }
        }
    }

    pub(super) fn slice(&mut self, vector: Value, start: u32, lanes: u32) -> Value {
        self.pick(vector, None, &(start..start + lanes).map(i64::from).collect::<Vec<_>>())
    }

    /// The value with its last lane repeated up to this many.
    fn padded(&mut self, value: Value, lanes: i64) -> Value {
        match self.lane_count(value) {
            1 => self.broadcast(value, lanes as u32),
            own => self.pick(value, None, &(0..lanes).map(|i| i.min(own - 1)).collect::<Vec<_>>()),
        }
    }

    /// The listed lanes of the operands laid end to end.
    pub(super) fn shuffle(&mut self, operands: &[Value], picks: &[i64]) -> Value {
        if operands.iter().all(|&value| self.lane_count(value) == 1) {
            return self
                .vector_of(&picks.iter().map(|&i| operands[i as usize]).collect::<Vec<_>>());
        }
        if let [only] = operands {
            return self.pick(*only, None, picks);
        }
        let (left, right) = operands.split_at(operands.len().next_power_of_two() / 2);
        let [left, right] = [left, right].map(|part| {
            let lanes = part.iter().map(|&value| self.lane_count(value)).sum();
            self.shuffle(part, &(0..lanes).collect::<Vec<_>>())
        });
        let before = self.lane_count(left);
        let width = before.max(self.lane_count(right));
        let picks: Vec<i64> =
            picks.iter().map(|&i| if i < before { i } else { i - before + width }).collect();
        let (left, right) = (self.padded(left, width), self.padded(right, width));
        self.pick(left, Some(right), &picks)
    }

    /// One of the x86 instructions that `Cpu::machine` offers.
    pub(super) fn permute(&mut self, table: Value, places: Value) -> Value {
        let (ty, lanes) = (self.data_type(places), self.lane_count(places));
        let mut entries = |picks: Vec<i64>| self.pick(table, None, &picks);
        let (name, operands) = match (ty.scalar.bits(), lanes) {
            (32, 8) => ("avx2.permd".to_owned(), vec![table, places]),
            (8, 16 | 32) => {
                // Each half of a register has its own table, and a place's top bit would give 0.
                let table = entries((0..lanes).map(|lane| lane % 16).collect());
                let name = if lanes == 16 { "ssse3.pshuf.b.128" } else { "avx2.pshuf.b" };
                (name.to_owned(), vec![table, self.op_constant("and", places, 15)])
            }
            (bits, _) => {
                let [low, high] = [0, lanes].map(|start| entries((start..start + lanes).collect()));
                let element = ["qi", "hi", "d"][bits.ilog2() as usize - 3];
                (format!("avx512.vpermi2var.{element}.512"), vec![low, places, high])
            }
        };
        self.intrinsic(ty, &format!("llvm.x86.{name}"), &operands)
    }

    /// Combines each run of adjacent lanes into one lane of `ty`.
    pub(super) fn reduce(&mut self, op: BinOp, ty: Type, vector: Value) -> Value {
        let lanes = self.lane_count(vector);
        let run = lanes / i64::from(ty.lanes);
        let whole = match op {
            _ if run == 1 => return vector,
            _ if ty.is_vector() || ty.scalar.is_float() => None,
            BinOp::Add => Some("add"),
            BinOp::And => Some("and"),
            BinOp::Or => Some("or"),
            _ => None,
        };
        if let Some(name) = whole {
            let name = format!("llvm.vector.reduce.{name}.{}", mangled(self.data_type(vector)));
            return self.intrinsic(ty, &name, &[vector]);
        }
        // Neighbours pair up first, which is the shape of the dot-product instructions.
        let parts = (2..=run).find(|parts| run % parts == 0).expect("a run has a factor");
        let part = |part: i64| {
            let size = lanes / parts;
            let lane = |i: i64| if ty.is_vector() { i * parts + part } else { part * size + i };
            self.pick(vector, None, &(0..size).map(lane).collect::<Vec<_>>())
        };
        let parts: Vec<Value> = (0..parts).map(part).collect();
        let combined = parts.into_iter().reduce(|a, b| self.binary(op, ty.scalar, a, b));
        self.reduce(op, ty, combined.expect("there are parts"))
    }
}
