//! Finds what the values of a memoized function depend on.

use super::Exporter;
use super::gather::Found;
use crate::error::refuse;
use crate::expr::{Kind, walk};
use crate::func::Definition;
use crate::host::{Host, Memoized};
use crate::{Expr, Result, Source};
use oxyhalide_lower::schedule::Memoize;
use rustc_hash::FxHashSet;

impl Exporter {
    pub(super) fn memoize(&mut self, memoized: &Found, all: &[Found]) -> Result<Memoize> {
        let mut key = Vec::new();
        for part in self.dependencies(memoized, all)? {
            let part = self.uniform(&part)?;
            if !key.contains(&part) {
                key.push(part);
            }
        }
        let func = &memoized.func;
        let (rank, types) = (func.rank(), func.types().to_vec());
        let layout = Memoized { func: func.id(), rank, types };
        let lookup = self.host(&Host::MemoLookup(layout.clone()));
        Ok(Memoize { lookup, insert: self.host(&Host::MemoInsert(layout)), key })
    }

    fn dependencies(&self, memoized: &Found, all: &[Found]) -> Result<Vec<Expr>> {
        let mut parts = Vec::new();
        let mut seen = FxHashSet::from_iter([memoized.func.id()]);
        let mut pending = vec![memoized];
        while let Some(found) = pending.pop() {
            let domains = found.stages.iter().flat_map(|stage| &stage.domain);
            let bounds = domains.flat_map(|domain| domain.region()).flat_map(|(a, b)| [a, b]);
            let external = found.external.iter().flat_map(|external| external.exprs());
            let roots: Vec<&Expr> = found
                .stages
                .iter()
                .flat_map(Definition::exprs)
                .chain(bounds)
                .chain(external)
                .collect();
            let is_tag = |expr: &Expr| matches!(expr.kind(), Kind::MemoizeTag);
            let untagged = walk::post_order_where(roots.iter().copied(), |expr| !is_tag(expr));
            let below = untagged.iter().flat_map(|expr| expr.args());
            for tag in roots.iter().copied().chain(below).filter(|expr| is_tag(expr)) {
                parts.extend_from_slice(&tag.args()[1..]);
            }
            for expr in untagged {
                if matches!(expr.kind(), Kind::Param(_) | Kind::Shape(..)) {
                    parts.push(expr.clone());
                }
                match expr.as_call().map(|named| &found.reads[&named.id()]) {
                    Some(Source::Func(func)) if seen.insert(func.id()) => {
                        pending.push(&all[self.funcs[&func.id()].index()]);
                    }
                    Some(Source::Image(image)) if !image.is_embedded() => {
                        refuse!(Schedule, "`{}` cannot be memoized, because it depends on the \
                            contents of `{}`", memoized.func.name(), image.name();
                            "wrap that read in `memoize_tag`, with a parameter that changes \
                            whenever the contents do");
                    }
                    _ => {}
                }
            }
        }
        Ok(parts)
    }
}
