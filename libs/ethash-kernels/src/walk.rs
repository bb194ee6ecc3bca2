//! The loop at the heart of both dataset items and Hashimoto: mix in a row of a table, and let the
//! result choose the next row. Shows an update that goes step by step between two copies of its state.

use crate::stages::{Stages, Walk};
use oxyhalide::prelude::*;

pub(crate) fn fnv(a: impl Into<Expr>, b: impl Into<Expr>) -> Expr {
    (a.into() * 0x0100_0193u32) ^ b.into()
}

/// The part of a step's choice of row that does not depend on the mix.
pub(crate) fn key(step: impl Into<Expr>, salt: Expr) -> Expr {
    fnv(u32(step) ^ salt, 0u32)
}

/// The row that a step reads, given the word of the mix whose turn it is.
pub(crate) fn row(key: Expr, word: Expr, rows: impl Into<Expr>) -> Expr {
    (key ^ word) % u32(rows)
}

impl Stages {
    /// Walks from the mix `first`, which has `width` words like a row of `table`. Gives each word of
    /// the last mix.
    pub fn walk(
        &mut self,
        table: &ImageParam,
        [width, steps]: [i32; 2],
        first: Expr,
        salt: Expr,
    ) -> impl Fn(i32) -> Expr + use<> {
        let (word, [side, turn], n) = (self.word, vars(["side", "turn"]), self.n);
        let keys = func("keys", (n, turn), key(turn, salt));
        let mix = func("mix", (word, side, n), first);
        let domain = RDom::new("step", [(0, width), (0, steps)]);
        let step = domain.y();
        let old = |word: Expr| mix.at((word, &step % 2, n));
        let row = i32(row(keys.at((n, &step)), old(&step % width), table.height()));
        let new = fnv(old(domain.x().into()), table.at((domain.x(), row)));
        mix.assign((domain.x(), (&step + 1) % 2, n), new);
        let table = table.clone();
        self.walk = Some(Walk { mix: mix.clone(), keys, side, domain, width, table });
        move |word: i32| mix.at((word, steps % 2, n))
    }
}
