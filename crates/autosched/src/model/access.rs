//! The loads and stores of a stage, in classes that move alike.

use super::form::{Estimator, Form};
use super::{Axes, NodeId, Region, Span, has};
use oxyhalide_ir::{ExprId, Ir};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

#[derive(Clone)]
pub(crate) struct Access {
    pub source: NodeId,
    /// Of one element.
    pub bytes: f64,
    /// How many different ones the class has.
    pub count: f64,
    /// Each covers the whole class.
    pub coordinates: Vec<Form>,
    /// For each dimension, how many of them lie side by side along it.
    pub runs: SmallVec<[f64; 6]>,
    pub axes: Axes,
}

/// One load or store.
pub(super) struct Site<'a> {
    pub source: NodeId,
    pub element: u32,
    pub bytes: u32,
    pub args: &'a [ExprId],
}

impl Access {
    /// What is really touched while the axes stay in `spans`.
    pub fn touched(&self, spans: &[Span]) -> Region {
        self.coordinates.iter().map(|form| form.over(spans)).collect()
    }

    /// The same as extents, without the gaps between accesses that lie far apart.
    pub fn extents(&self, spans: &[Span]) -> SmallVec<[f64; 6]> {
        let extent = |(form, &run): (&Form, &f64)| {
            let all = form.over(spans).extent();
            let scatters = (0..spans.len())
                .any(|axis| has(form.irregular, axis) && spans[axis].extent() > 1.0);
            let each = (all - form.offset.extent() + 1.0).max(1.0).ceil();
            if scatters {
                all
            } else {
                all.min(each * if form.irregular == 0 { run } else { self.count })
            }
        };
        self.coordinates.iter().zip(&self.runs).map(extent).collect()
    }

    /// What bounds inference makes of that.
    pub fn inferred(&self, spans: &[Span]) -> Region {
        self.coordinates
            .iter()
            .map(|form| if form.wraps { form.range } else { form.over(spans) })
            .collect()
    }

    pub fn is_data_dependent(&self) -> bool {
        self.coordinates.iter().any(|form| form.is_data)
    }
}

pub(super) fn classes(ir: &Ir, estimator: &mut Estimator, sites: &[Site]) -> Vec<Access> {
    let (mut places, mut all) = (FxHashMap::default(), Vec::<(Access, Vec<&Site>)>::new());
    for site in sites {
        let forms: Vec<Form> = site.args.iter().map(|&arg| estimator.form(arg)).collect();
        let mut motion: Vec<u64> = Vec::new();
        for form in &forms {
            motion.extend([form.irregular, form.is_data.into(), form.terms.len() as u64]);
            motion.extend(form.terms.iter().flat_map(|&(axis, k)| [axis as u64, k.to_bits()]));
        }
        let place = *places.entry((site.source, site.bytes, motion)).or_insert(all.len());
        if let Some((class, members)) = all.get_mut(place) {
            let joined = class.coordinates.iter().zip(forms).map(|(old, new)| new.union(old));
            class.coordinates = joined.collect();
            members.push(site);
        } else {
            let axes = forms.iter().fold(0, |axes, form| axes | form.axes());
            let (source, bytes, runs) = (site.source, site.bytes.into(), SmallVec::new());
            all.push((
                Access { source, bytes, count: 0.0, coordinates: forms, runs, axes },
                vec![site],
            ));
        }
    }
    let finish = |(mut class, members): (Access, Vec<&Site>)| {
        class.count = members.len() as f64;
        for (dim, form) in class.coordinates.iter().enumerate() {
            let line = |site: &&Site| {
                let others =
                    site.args.iter().enumerate().filter(|arg| arg.0 != dim).map(|arg| *arg.1);
                let own = (form.irregular != 0).then(|| ir.linear(site.args[dim]).terms);
                (site.element, others.collect::<SmallVec<[ExprId; 4]>>(), own)
            };
            class.runs.push(
                class.count / members.iter().map(line).collect::<FxHashSet<_>>().len() as f64,
            );
        }
        class
    };
    all.into_iter().map(finish).collect()
}
