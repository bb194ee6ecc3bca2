//! Makes the graph's nodes from the program.

use super::convert::{Converter, node_of};
use super::form::Estimator;
use super::sizes::{typical_values, value_of};
use super::{Axis, Dim, Graph, Node, NodeId, Role, Span, Stage, has};
use crate::script::Name;
use crate::{Order, Problem, Variation};
use oxyhalide_ir::{ExprId, FuncId, Op, Scalar, Source};
use oxyhalide_lower::algorithm::Image;

/// For a domain whose extent cannot be worked out.
const UNKNOWN_EXTENT: f64 = 16.0;

struct Builder<'a> {
    problem: &'a Problem<'a>,
    converter: Converter<'a>,
    typical: Vec<f64>,
    nodes: Vec<Node>,
}

impl<'a> Graph<'a> {
    pub fn new(problem: &'a Problem<'a>, variation: &'a Variation) -> Graph<'a> {
        let program = problem.program;
        let mut converter = Converter::new(program);
        let typical = typical_values(problem, &mut converter);
        let mut builder = Builder { problem, converter, typical, nodes: Vec::new() };
        for (image, facts) in program.inputs.iter().zip(&problem.inputs) {
            let names = (0..image.dims.len()).map(|dim| Name::Given(format!("_{dim}")));
            let mut node = Node::new(&image.name, facts.label, Role::Input, &[image.ty], names);
            node.has_stand_ins = facts.has_stand_ins;
            builder.shape_as(&mut node, image);
            builder.nodes.push(node);
        }
        (0..program.funcs.len() as u32).for_each(|id| builder.func(FuncId(id)));
        builder.keep_hosts();
        let Builder { converter, typical, nodes, .. } = builder;
        let (values, order) = Default::default();
        let mut graph =
            Graph { problem, variation, ir: converter.ir, typical, values, nodes, order };
        (0..graph.nodes.len()).for_each(|node| graph.survey(node));
        graph.settle_inlining();
        graph
    }

    /// Finds a node's values, and the harm of computing more of it, from those of its producers.
    fn survey(&mut self, id: NodeId) {
        let node = &self.nodes[id];
        let anywhere = vec![Span::of_type(Scalar::I32); node.dims.len()];
        let (mut rigid, mut tight, mut values) = (0, 0, Vec::new());
        for stage in &node.stages {
            let whole = stage.over(&anywhere);
            let mut estimator = Estimator::new(&self.ir, &self.typical, &self.values, &whole);
            if node.stages.len() == 1 && stage.values.len() == node.types.len() {
                values.extend(stage.values.iter().map(|&value| estimator.form(value).range));
            }
            rigid |= if stage.exprs().any(|e| self.ir.has_effects(e)) { !0 } else { 0 };
            for call in self.ir.reads_in(stage.exprs()) {
                let Op::Call(Source::Func(source), _) = self.ir.op(call) else { continue };
                let source = &self.nodes[source.index()];
                for (&arg, dim) in self.ir.args(call).iter().zip(&source.dims) {
                    let form = estimator.form(arg);
                    let axes = form.axes() & !form.irregular;
                    rigid |= if dim.is_rigid || dim.bound.is_some() && source.role != Role::Input {
                        axes
                    } else {
                        0
                    };
                    tight |= if dim.is_tight && !form.is_clamped { axes } else { 0 };
                }
            }
        }
        let node = &mut self.nodes[id];
        for (index, dim) in node.dims.iter_mut().enumerate() {
            dim.is_rigid |= has(rigid, index) || node.role == Role::Extern || node.is_kept;
            dim.is_tight |= has(tight, index) || node.role == Role::Input;
        }
        self.values.push(values);
    }
}

impl Node {
    pub(super) fn new(
        name: &str,
        label: usize,
        role: Role,
        types: &[Scalar],
        names: impl Iterator<Item = Name>,
    ) -> Node {
        let dim = |name| {
            let (bound, constant_extent, least, alignment, stride) = Default::default();
            let [is_fixed, is_rigid, is_capped, is_tight] = [false; 4];
            Dim {
                name,
                bound,
                constant_extent,
                least,
                is_fixed,
                alignment,
                is_rigid,
                is_capped,
                is_tight,
                stride,
            }
        };
        let (stages, whole, callers, readers, producers) = Default::default();
        Node {
            name: name.to_owned(),
            label,
            role,
            is_kept: false,
            has_stand_ins: false,
            stand_in: None,
            copy: None,
            types: types.to_vec(),
            dims: names.map(dim).collect(),
            stages,
            whole,
            callers,
            readers,
            producers,
        }
    }
}

impl Builder<'_> {
    fn value(&mut self, e: ExprId) -> Option<f64> {
        value_of(&mut self.converter, &self.typical, e)
    }

    fn constant(&self, e: Option<ExprId>) -> Option<i64> {
        self.problem.program.ir.as_i64(e?)
    }

    fn shape_as(&mut self, node: &mut Node, image: &Image) {
        for (dim, shape) in node.dims.iter_mut().zip(&image.dims) {
            let [min, extent] = [shape.min, shape.extent]
                .map(|var| self.typical[self.converter.argument(var).index()]);
            node.whole.push(Span::from_extent(min, extent));
            dim.stride = self.constant(shape.required_stride).map(|stride| stride as f64);
            dim.is_fixed |= self
                .constant(shape.required_min)
                .and(self.constant(shape.required_extent))
                .is_some();
        }
        let widest =
            node.dims.iter().filter_map(|dim| dim.stride).map(f64::abs).fold(0.0, f64::max);
        for dim in &mut node.dims {
            dim.is_capped = dim.stride.is_some_and(|stride| stride.abs() < widest);
        }
    }

    fn func(&mut self, id: FuncId) {
        let (program, facts) = (self.problem.program, &self.problem.funcs[id.index()]);
        let (func, own) = (program.func(id), self.nodes.len());
        let output = program.outputs.iter().find(|output| output.func == id);
        let role = match output {
            _ if func.external.is_some() => Role::Extern,
            Some(_) => Role::Output,
            None => Role::Stored,
        };
        let mut node =
            Node::new(&func.name, facts.label, role, &func.types, facts.vars.iter().cloned());
        (node.is_kept, node.has_stand_ins) = (facts.is_scheduled, facts.has_stand_ins);
        output.iter().for_each(|output| self.shape_as(&mut node, &output.buffers[0]));
        for (dim, given) in node.dims.iter_mut().zip(&self.problem.schedule.func(id).dims) {
            if let (Some(min), Some(extent)) = (given.min, given.extent) {
                dim.bound = self
                    .value(min)
                    .zip(self.value(extent))
                    .map(|(min, n)| Span::from_extent(min, n));
                dim.is_rigid = true;
                dim.is_fixed |= self.constant(given.min).and(self.constant(given.extent)).is_some();
                let extent = self.constant(given.extent).filter(|_| given.modulus.is_none());
                dim.constant_extent = extent.and_then(|extent| extent.try_into().ok());
            }
            dim.alignment = given.modulus.map(|modulus| {
                let is_plain = given.remainder.and_then(|e| self.value(e)) == Some(0.0);
                self.constant(Some(modulus))
                    .filter(|_| is_plain)
                    .map_or(1, |modulus| modulus as u32)
            });
        }
        for index in 0..func.stages.len() {
            node.stages.push(self.stage(id, index, &node));
            let calls = program.ir.reads_in(func.stages[index].exprs()).into_iter();
            let mut sources: Vec<Source> = calls
                .filter_map(|call| {
                    if let Op::Call(source, _) = program.ir.op(call) { Some(source) } else { None }
                })
                .chain(
                    func.external.iter().flat_map(|stage| &stage.inputs).map(|input| input.source),
                )
                .collect();
            sources.sort_unstable();
            sources.dedup();
            for source in sources.into_iter().filter(|&source| source != Source::Func(id)) {
                self.nodes[node_of(program, source)].callers.push((own, index));
            }
        }
        if let ([pure], [stage]) = (&func.stages[..], &node.stages[..]) {
            let values =
                pure.values.iter().zip(0..).filter_map(|(value, at)| Some(((*value)?, at)));
            for ((written, element), &value) in values.zip(&stage.values) {
                if program.ir.is_pure(written) {
                    self.converter.formulas.insert((own, element), value);
                }
            }
        }
        self.nodes.push(node);
    }

    fn stage(&mut self, id: FuncId, index: usize, node: &Node) -> Stage {
        let program = self.problem.program;
        let (func, facts) = (program.func(id), &self.problem.funcs[id.index()].stages[index]);
        let definition = &func.stages[index];
        let reduction_vars = definition.domain.iter().map(|r| r.var);
        self.converter.start_stage(func.vars.iter().copied().chain(reduction_vars));
        let pure = |(at, dim): (usize, &Dim)| {
            let Dim { name, is_fixed, constant_extent, .. } = dim.clone();
            // Another stage that reads the function elsewhere in this dimension widens the region.
            let is_pure = |stage| func.is_pure_dim(&program.ir, stage, at);
            let constant_extent = constant_extent.filter(|_| (0..func.stages.len()).all(is_pure));
            let axis = Axis { name, order: Order::Free, is_fixed, constant_extent };
            (is_pure(index) && func.external.is_none()).then_some(axis)
        };
        let mut axes: Vec<Option<Axis>> = node.dims.iter().enumerate().map(pure).collect();
        let mut domain = Vec::new();
        for (r, (name, order)) in definition.domain.iter().zip(facts.domain.iter().cloned()) {
            let (min, extent) = (self.value(r.min), self.value(r.extent));
            domain.push(Span::from_extent(min.unwrap_or(0.0), extent.unwrap_or(UNKNOWN_EXTENT)));
            let constant_extent = self.constant(Some(r.extent)).and_then(|n| n.try_into().ok());
            let is_fixed = constant_extent.is_some() && program.ir.vars_in(r.min).is_empty();
            axes.push(Some(Axis { name, order, is_fixed, constant_extent }));
        }
        let mut needs_host = false;
        program.ir.visit(definition.exprs(), |e| {
            needs_host |= matches!(program.ir.op(e), Op::Host(host) if !program.one_way_hosts.contains(&host));
            program.ir.has_effects(e)
        });
        let gates = definition.predicate.iter().chain(&definition.stop);
        Stage {
            args: definition.args.iter().map(|&arg| self.converter.index(arg)).collect(),
            values: definition.values.iter().flatten().map(|&e| self.converter.data(e)).collect(),
            gates: gates.map(|&gate| self.converter.data(gate)).collect(),
            nesting: facts.nesting.clone(),
            axes,
            domain,
            stops: definition.stop.is_some(),
            is_exact_fold: facts.is_exact_fold,
            needs_host,
            bodies: Vec::new(),
        }
    }

    /// The user's sites name loops, and count on every reader being inside them. So the functions
    /// that own those loops stay as they are, and so do those on the way to them.
    fn keep_hosts(&mut self) {
        let Problem { program, schedule, .. } = self.problem;
        let node = |func: FuncId| node_of(program, Source::Func(func));
        let mut kept_up_to = vec![0; self.nodes.len()];
        for (given, id) in schedule.funcs.iter().zip(program.inputs.len()..) {
            let sites = [given.compute, given.store, given.hoist_storage].into_iter().flatten();
            let hosts: Vec<NodeId> =
                sites.filter_map(|site| site.within).map(|at| node(at.func)).collect();
            let partners = given.stages.iter().filter_map(|stage| stage.compute_with);
            for other in partners.map(|with| node(with.func)).chain(hosts.iter().copied()) {
                self.nodes[other].is_kept = true;
            }
            let last = hosts.into_iter().fold(kept_up_to[id], usize::max);
            for (caller, _) in self.nodes[id].callers.clone().into_iter().filter(|c| c.0 <= last) {
                self.nodes[caller].is_kept = true;
                kept_up_to[caller] = kept_up_to[caller].max(last);
            }
        }
    }
}
