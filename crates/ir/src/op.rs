//! The operations of the IR and exactly what each one means.

use crate::{ListId, VarId};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}
pub(crate) use ids;

ids! {
    /// A function of the algorithm.
    FuncId,
    /// An input buffer of the algorithm.
    InputId,
    /// A flat array in a lowered loop nest.
    BufId,
    /// A callback of the embedding program: an extern call or stage, a print, a failed `require`.
    HostId,
}

/// What a call reads.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub enum Source {
    Func(FuncId),
    Input(InputId),
}

/// The result has the operand's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnOp {
    /// Logical on `Bool`, bitwise on integers.
    Not,
    /// Floats only: flips the sign bit.
    Neg,
    /// Clears a float's sign bit. On signed integers the least value stays as it is.
    Abs,
    Sqrt,
    Floor,
    Ceil,
    /// To the nearest whole float, ties to even.
    Round,
    Trunc,
    Popcount,
    /// The width of the type for zero, as is `TrailingZeros`.
    LeadingZeros,
    TrailingZeros,
}

/// Both operands have one type, which is the result's unless this is a comparison.
/// Integers wrap and floats follow IEEE 754. `Bool` has only the bitwise operations, `Eq` and `Ne`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    /// Euclidean on integers, and `x / 0` is 0.
    Div,
    /// Integers only. Never negative, and `x % 0` is 0.
    Mod,
    /// `select(a < b, a, b)`. On `Index`, this and `Max` take any number of operands.
    Min,
    /// `select(a > b, a, b)`.
    Max,
    And,
    Or,
    Xor,
    /// The count is read as unsigned. From the type's width on, every bit is shifted out.
    Shl,
    /// Copies the sign of a signed value. The count is as for `Shl`.
    Shr,
    SaturatingAdd,
    SaturatingSub,
    Eq,
    /// True when either float is NaN; the other comparisons are then false.
    Ne,
    Lt,
    Le,
}

impl BinOp {
    pub fn is_comparison(self) -> bool {
        matches!(self, BinOp::Eq | BinOp::Ne | BinOp::Lt | BinOp::Le)
    }
}

/// An operation. The names in brackets are its operands, all of which are always evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The value's bits, zero-extended; the same in every lane.
    Const(u64),
    Var(VarId),
    Unary(UnOp),
    Binary(BinOp),
    /// `[a, b, c]`: `a * b + c`, rounded once.
    Fma,
    /// `[condition, then, otherwise]`.
    Select,
    /// Integers keep their low bits, also to `Bool`. Float to integer drops the fraction,
    /// saturates, and gives 0 for NaN; float to `Bool` is `!= 0`. To a float rounds to nearest.
    Cast,
    /// The same bits as another type of the same width, never `Bool`.
    Reinterpret,
    /// `[value]`: the side of a `min`, `max` or `select` that loops are partitioned for.
    Likely,
    /// `[value, lo, hi]`: an integer that bounds inference may assume to lie in `lo..=hi`.
    Promise,
    /// `[coordinates...]`: one tuple element of a function, or (element 0) of an input.
    Call(Source, u32),
    /// `[when, arguments...]`: calls the host if `when` holds, and is 0 otherwise. Arguments and
    /// result travel as the zero-extended bits of their values. The host may fail the whole run.
    Host(HostId),
    /// `[effect, value]`: the value, once the effect has been evaluated.
    After,

    // An algorithm as written holds none of the operations below.
    /// `[atoms...]`: a linear form of `Index` type. The list holds one coefficient for each atom,
    /// then the constant.
    Sum(ListId),
    /// `[index]` or `[index, mask]`: consecutive elements, one for each lane. Masked-off lanes are
    /// not read and may hold anything.
    Load(BufId),
    /// `[index, offsets]` or `[index, offsets, mask]`: lane `i` reads `index + offsets[i]`.
    Gather(BufId),
    /// `[index]`: the address of an element, as `U64`, for a host call.
    AddressOf(BufId),
    /// `[scalar]`.
    Broadcast,
    /// An integer vector constant.
    Lanes(ListId),
    /// `[vectors...]`: the listed lanes of the operands laid end to end.
    Shuffle(ListId),
    /// `[table, places]`, both unsigned: lane `i` is the table's lane `places[i]`, modulo its
    /// length. Made only in the shapes that the machine says it has an instruction for.
    Permute,
    /// `[vector]`: combines adjacent lanes, in any order, down to the lanes of the result.
    Reduce(BinOp),
    /// `[value, lane]`: the value that another GPU thread has, among this many neighbours, all of
    /// which reach it together. The value reads memory, so this stays where it is.
    Exchange(u32),
}
