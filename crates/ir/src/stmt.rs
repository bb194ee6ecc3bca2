//! Statements: the loop nest that lowering builds and back ends print.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum LoopKind {
    #[default]
    Serial,
    Parallel,
    Vectorized,
    Unrolled,
}

/// Whether a loop gets a second copy of its body for the iterations away from any boundary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Partition {
    #[default]
    Auto,
    Never,
    Always,
}
