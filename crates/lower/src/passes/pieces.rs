//! Cuts vectors whose length is no power of two into pieces whose lengths are.
//!
//! LLVM carries such a vector from one block to the next lane by lane, which ruins a loop that
//! accumulates one. Interleaving loads and stores stay whole, since processors have instructions
//! for them. Runs after `regroup`.

use oxyhalide_ir::{Args, ExprId, Ir, Op, Sharing, Stmt, Store};
use rustc_hash::FxHashMap;

pub(crate) fn cut_odd_vectors(ir: &mut Ir, stmt: Stmt) -> Stmt {
    let Stmt::Store { stores, sharing: Sharing::None } = stmt else {
        return stmt.map_children(ir, cut_odd_vectors);
    };
    let (mut cutter, mut cut) = (Cutter::default(), Vec::new());
    for store in stores {
        let lanes = ir.ty(store.value).lanes;
        // The last piece of an odd length is a scalar, which cannot have a mask.
        let masks_a_scalar = store.mask.is_some() && lanes % 2 == 1;
        if lanes.is_power_of_two() || masks_a_scalar || matches!(ir.op(store.value), Op::Shuffle(_))
        {
            cut.push(store);
            continue;
        }
        for piece in pieces(lanes) {
            let index =
                ir.offset(store.index, if store.offsets.is_some() { 0 } else { piece.start });
            let mut slice = |e| cutter.slice(ir, e, piece);
            let (offsets, mask) = (store.offsets.map(&mut slice), store.mask.map(&mut slice));
            cut.push(Store { index, offsets, mask, value: slice(store.value), ..store });
        }
    }
    Stmt::Store { stores: cut, sharing: Sharing::None }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Piece {
    start: i64,
    lanes: u32,
}

/// One piece for each set bit, the longest first.
fn pieces(lanes: u32) -> impl Iterator<Item = Piece> {
    let bits = (0..u32::BITS).rev().map(|bit| 1 << bit).filter(move |bit| lanes & bit != 0);
    bits.map(move |bit| Piece { start: (lanes & !(2 * (bit - 1) + 1)).into(), lanes: bit })
}

#[derive(Default)]
struct Cutter {
    done: FxHashMap<(ExprId, Piece), ExprId>,
}

impl Cutter {
    fn slice(&mut self, ir: &mut Ir, e: ExprId, piece: Piece) -> ExprId {
        if let Some(&known) = self.done.get(&(e, piece)) {
            return known;
        }
        let node = ir.node(e).clone();
        let ty = node.ty.scalar.lanes(piece.lanes);
        let sliced = match node.op {
            Op::Const(bits) => ir.constant(ty, bits),
            Op::Broadcast => ir.broadcast(node.args[0], piece.lanes),
            Op::Lanes(_) | Op::Shuffle(_) | Op::Permute | Op::Reduce(_) => {
                let picks = piece.start..piece.start + i64::from(piece.lanes);
                ir.shuffle(&[e], &picks.collect::<Vec<_>>())
            }
            Op::Load(_) | Op::Gather(_) => {
                let skipped = if matches!(node.op, Op::Load(_)) { piece.start } else { 0 };
                let mut args = Args::from_iter([ir.offset(node.args[0], skipped)]);
                args.extend(node.args[1..].iter().map(|&arg| self.slice(ir, arg, piece)));
                ir.intern(node.op, ty, &args)
            }
            op => {
                let args: Args = node.args.iter().map(|&arg| self.slice(ir, arg, piece)).collect();
                ir.make(op, ty, &args)
            }
        };
        self.done.insert((e, piece), sliced);
        sliced
    }
}
