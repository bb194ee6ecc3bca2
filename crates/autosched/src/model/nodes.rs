//! Finds a node's region from those of its readers, and adds optional copies.

use super::convert::call_of;
use super::{
    Axis, Dim, Graph, Node, NodeId, Region, Role, Span, Stage, StageId, StandIn, has, include,
};
use crate::Order;
use oxyhalide_ir::{ExprId, VarId};

/// Storage beyond this is taken to be a sign that the region has no real bound.
pub(super) const MAX_POINTS: f64 = 2e9;

const USUAL_SPAN: Span = Span { lo: 0.0, hi: 1023.0 };

impl Graph<'_> {
    pub(super) fn asked_by(
        &self,
        id: NodeId,
        readers: impl Iterator<Item = StageId>,
    ) -> Option<Region> {
        let mut asked = None;
        for reader in readers {
            self.stage(reader).needs(id, &self.whole_stage(reader), &mut asked);
            let host = &self.nodes[reader.0];
            if host.role == Role::Extern {
                let dims = 0..self.nodes[id].dims.len();
                include(
                    &mut asked,
                    dims.map(|dim| host.whole.get(dim).copied().unwrap_or(Span::ZERO)).collect(),
                );
            }
        }
        asked
    }

    pub(super) fn find_region(&mut self, id: NodeId) {
        let node = &self.nodes[id];
        let mut asked = self.asked_by(id, node.readers.iter().copied());
        let is_output = node.role == Role::Output
            || node.readers.is_empty() && node.whole.len() == node.dims.len();
        if is_output {
            include(&mut asked, node.whole.clone());
        }
        let mut whole =
            node.covering(asked.unwrap_or_else(|| node.dims.iter().map(|_| Span::ZERO).collect()));
        if node.stages.len() > 1 && !is_output {
            // It has to be stored, so lowering must know a bound that the estimate has missed.
            whole
                .iter_mut()
                .filter(|span| span.extent() > MAX_POINTS)
                .for_each(|span| *span = USUAL_SPAN);
        }
        let is_fixed = |dim: usize| {
            node.readers.iter().map(|&reader| self.stage(reader)).all(|stage| {
                let is_fixed = |form: &super::form::Form| {
                    form.terms.iter().all(|term| stage.axis(term.0).is_fixed)
                };
                stage.reads(id).all(|load| is_fixed(&load.coordinates[dim]))
            })
        };
        let fixed = (0..whole.len())
            .filter(|&dim| !is_output && is_fixed(dim))
            .fold(0, |all, dim| all | 1 << dim);
        let node = &mut self.nodes[id];
        node.whole = whole;
        node.dims.iter_mut().enumerate().for_each(|(at, dim)| dim.is_fixed |= has(fixed, at));
        self.analyse(id);
    }

    /// Works out the bodies of a node whose region is known, and what its updates add to that.
    pub(crate) fn analyse(&mut self, id: NodeId) {
        for index in (0..self.nodes[id].stages.len()).rev() {
            let mut stage = self.nodes[id].stages[index].clone();
            for (axis, dim) in stage.axes.iter_mut().zip(&self.nodes[id].dims) {
                axis.iter_mut().for_each(|axis| axis.is_fixed = dim.is_fixed);
            }
            let whole = stage.over(&self.nodes[id].whole);
            stage.bodies = self.bodies(id, &stage, &whole);
            let node = &mut self.nodes[id];
            for access in stage.reads(id).chain(&stage.bodies[0].stores) {
                for (dim, span) in access.inferred(&whole).into_iter().enumerate() {
                    if stage.axes[dim].is_none() {
                        let least = &mut node.dims[dim].least;
                        *least = Some(least.map_or(span, |least| least.union(span)));
                    }
                }
            }
            node.whole = node.covering(node.whole.clone());
            node.stages[index] = stage;
        }
    }

    /// Adds a function that may copy a node for all its readers.
    pub fn add_copy(&mut self, id: NodeId) -> NodeId {
        let (new, source) = (self.nodes.len(), &self.nodes[id]);
        let names = source.dims.iter().map(|dim| dim.name.clone());
        let mut copy = Node::new(&source.name, source.label, Role::Stored, &source.types, names);
        let mut asked = None;
        for &reader in &source.readers {
            self.stage(reader).needs(id, &self.whole_stage(reader), &mut asked);
        }
        copy.whole = asked.unwrap_or_else(|| source.whole.clone());
        copy.dims.iter_mut().zip(&source.dims).for_each(|(dim, own)| dim.is_fixed = own.is_fixed);
        (copy.callers, copy.readers, copy.producers) =
            (source.callers.clone(), source.readers.clone(), vec![id]);
        copy.stand_in = Some(StandIn::Copy(id));
        let rank = copy.dims.len();
        let args: Vec<ExprId> = (0..rank as u32).map(|axis| self.ir.var(VarId(axis))).collect();
        let values = copy
            .types
            .iter()
            .zip(0..)
            .map(|(&ty, at)| self.ir.intern(call_of(id, at), ty, &args))
            .collect();
        let axis = |dim: &Dim| {
            Some(Axis {
                name: dim.name.clone(),
                order: Order::Free,
                is_fixed: dim.is_fixed,
                constant_extent: None,
            })
        };
        let (gates, domain, bodies, stops, is_exact_fold, needs_host) = Default::default();
        let (axes, nesting) = (copy.dims.iter().map(axis).collect(), (0..rank).collect());
        copy.stages.push(Stage {
            args,
            values,
            gates,
            axes,
            domain,
            nesting,
            stops,
            is_exact_fold,
            needs_host,
            bodies,
        });
        for &(reader, _) in &copy.readers {
            self.nodes[reader].producers.push(new);
        }
        self.nodes.push(copy);
        self.nodes[id].copy = Some(new);
        self.analyse(new);
        new
    }
}
