//! What the schedulers share in writing steps: labels, and one stage's loops as they are split.

use crate::model::{Graph, NodeId, Role, Stage, StageId, StandIn};
use crate::script::{Action, Directive, Name, Step, Tail};

pub(crate) struct Writer<'a> {
    graph: &'a Graph<'a>,
    labels: Vec<usize>,
    pub steps: Vec<Step>,
}

impl<'a> Writer<'a> {
    /// Starts with the steps that make the stand-ins that are used, and that leave functions inline.
    pub fn new(graph: &'a Graph<'a>, is_used: impl Fn(NodeId) -> bool) -> Writer<'a> {
        let labels = graph.nodes.iter().map(|node| node.label).collect();
        let mut writer = Writer { graph, labels, steps: Vec::new() };
        for (id, node) in graph.nodes.iter().enumerate() {
            let Some(stand_in) = node.stand_in.filter(|_| is_used(id)) else { continue };
            let mut readers: Vec<usize> =
                node.callers.iter().map(|caller| writer.labels[caller.0]).collect();
            readers.dedup();
            let (action, reason) = match stand_in {
                StandIn::Clone(original) => (
                    Action::Clone { func: writer.labels[original], readers },
                    "cheaper to compute again than to keep",
                ),
                StandIn::Copy(source) if graph.nodes[source].role == Role::Input => (
                    Action::WrapImage { image: node.label, readers },
                    "packed, since it is read many times",
                ),
                StandIn::Copy(source) => {
                    let reason = match graph.nodes[source].reduces() {
                        true => "copied out, so that its stages share loops",
                        false => "copied, to suit its reader",
                    };
                    (Action::WrapFunc { func: writer.labels[source], readers }, reason)
                }
            };
            writer.labels[id] = graph.problem.next_label + writer.steps.len();
            writer.steps.push(Step { reason: reason.into(), action });
        }
        for (id, node) in
            graph.nodes.iter().enumerate().rev().filter(|(_, node)| node.role != Role::Input)
        {
            match node.role {
                _ if node.is_kept => writer.direct(
                    (id, 0),
                    "left as it is, for the sake of your own schedule".into(),
                    Vec::new(),
                ),
                Role::Inlined => {
                    writer.direct((id, 0), "inlined: no cheaper to store".into(), Vec::new())
                }
                _ => {}
            }
        }
        writer
    }

    pub fn label(&self, node: NodeId) -> usize {
        self.labels[node]
    }

    pub fn direct(&mut self, (node, stage): StageId, reason: String, directives: Vec<Directive>) {
        self.steps.push(Step {
            reason,
            action: Action::Direct { func: self.labels[node], stage, directives },
        });
    }

    /// As a reason names it.
    pub fn name(&self, node: NodeId) -> String {
        let node = &self.graph.nodes[node];
        match node.stand_in {
            Some(StandIn::Copy(_)) => format!("the copy of {}", node.name),
            _ => node.name.clone(),
        }
    }
}

/// One stage's directives, and the order of its loops after them.
pub(crate) struct Draft<'a> {
    stage: &'a Stage,
    /// Innermost first.
    loops: Vec<Name>,
    taken: Vec<Name>,
    pub directives: Vec<Directive>,
}

impl<'a> Draft<'a> {
    pub fn new(graph: &'a Graph, id: StageId) -> Draft<'a> {
        let (node, stage) = (&graph.nodes[id.0], graph.stage(id));
        let loops: Vec<Name> =
            stage.nesting.iter().map(|&axis| stage.axis(axis).name.clone()).collect();
        let taken = node.dims.iter().map(|dim| dim.name.clone()).chain(loops.clone()).collect();
        Draft { stage, loops, taken, directives: Vec::new() }
    }

    pub fn name(&self, axis: usize) -> Name {
        self.stage.axis(axis).name.clone()
    }

    /// What new loops and reasons call an axis.
    pub fn stem(&self, axis: usize) -> String {
        let rank = self.stage.axes.len() - self.stage.domain.len();
        match &self.stage.axis(axis).name {
            _ if axis >= rank => format!("r{}", axis - rank),
            Name::Given(name) if !name.starts_with('_') => name.clone(),
            _ => format!("d{axis}"),
        }
    }

    pub fn fresh(&mut self, mut name: String) -> Name {
        while self.taken.contains(&Name::Given(name.clone())) {
            name.push('_');
        }
        self.taken.push(Name::Given(name.clone()));
        Name::Given(name)
    }

    /// Gives the new inner loop. The outer one keeps the axis's name.
    pub fn split_off_inner(&mut self, axis: usize, suffix: &str, factor: u32, tail: Tail) -> Name {
        let inner = self.fresh(self.stem(axis) + suffix);
        self.split([self.name(axis), self.name(axis), inner.clone()], factor, tail);
        inner
    }

    /// Gives the new outer loop. The inner one keeps the axis's name.
    pub fn split_off_outer(&mut self, axis: usize, suffix: &str, factor: u32, tail: Tail) -> Name {
        let outer = self.fresh(self.stem(axis) + suffix);
        self.split([self.name(axis), outer.clone(), self.name(axis)], factor, tail);
        outer
    }

    fn split(&mut self, [old, outer, inner]: [Name; 3], factor: u32, tail: Tail) {
        let halves =
            |name: Name| if name == old { vec![inner.clone(), outer.clone()] } else { vec![name] };
        self.loops = std::mem::take(&mut self.loops).into_iter().flat_map(halves).collect();
        self.directives.push(Directive::Split([old, outer, inner], factor, tail));
    }

    /// Puts these loops innermost, in this order. The rest keep theirs.
    pub fn reorder(&mut self, mut inner: Vec<Name>) {
        let rest: Vec<Name> =
            self.loops.iter().filter(|name| !inner.contains(name)).cloned().collect();
        inner.extend(rest);
        if let Some(last) = (0..inner.len()).rfind(|&at| inner[at] != self.loops[at]) {
            self.directives.push(Directive::Reorder(inner[..=last].to_vec()));
        }
        self.loops = inner;
    }

    /// One loop in place of these, which are neighbours and given innermost first.
    pub fn fuse(&mut self, loops: &[Name], name: &str) -> Option<Name> {
        let (mut inner, outer) = loops.split_first().map(|(first, rest)| (first.clone(), rest))?;
        let fused = self.fresh(name.into());
        for outer in outer {
            self.directives.push(Directive::Fuse([inner, outer.clone(), fused.clone()]));
            inner = fused.clone();
        }
        Some(inner)
    }
}
