//! Schedules each function after its readers: where it is computed, and then its loops.

use super::loops::{Nest, Widening};
use super::{Generator, Source, Theme};

/// How many times over a function may be computed, by a pessimistic estimate.
const MAX_REDUNDANCY: usize = 1500;
/// Simulators are slow.
const MAX_GPU_REDUNDANCY: usize = 150;
const MAX_INLINED_COPIES: usize = 9;

/// A loop that a function can be computed in.
#[derive(Clone)]
pub(super) struct Site {
    /// A function, or one of its updates.
    pub owner: String,
    pub var: String,
    pub widening: Widening,
}

impl PartialEq for Site {
    fn eq(&self, other: &Site) -> bool {
        (&self.owner, &self.var) == (&other.owner, &other.var)
    }
}

/// What has been chosen for a function.
#[derive(Clone, Default)]
pub(super) struct Placed {
    /// How many copies of its definition there are, if it is inlined.
    inlined: Option<usize>,
    /// The loops around it, innermost first.
    around: Vec<Site>,
    /// For each stage, the loops around its body.
    bodies: Vec<Vec<Site>>,
    nests: Vec<Nest>,
    redundancy: usize,
    /// The function that it shares loops with.
    partner: Option<usize>,
}

impl Generator {
    pub(super) fn schedule(&mut self) {
        self.choose_target();
        for source in (0..self.sources.len()).rev() {
            self.schedule_source(source);
        }
    }

    /// The scheduled stages that call a source, once for each call.
    fn readers(&self, source: usize) -> Vec<(usize, usize)> {
        let scheduled =
            self.sources.iter().enumerate().filter(|(_, s)| !s.placed.bodies.is_empty());
        let stages = scheduled
            .flat_map(|(f, s)| s.stages.iter().enumerate().map(move |(i, calls)| (f, i, calls)));
        stages
            .flat_map(|(f, i, calls)| calls.iter().filter(|&&c| c == source).map(move |_| (f, i)))
            .collect()
    }

    fn schedule_source(&mut self, source: usize) {
        let Source { name, is_image, is_output, rank, .. } = self.sources[source].clone();
        if self.readers(source).is_empty() && !is_output {
            return;
        }
        if !is_output && self.chance(7) {
            self.wrap(source);
        }
        if (is_image || is_output) && rank > 0 && self.chance(15) {
            self.direct(format!("{name}.dim(0).set_any_stride()"));
        }
        if !is_image && (is_output || !self.readers(source).is_empty()) {
            self.schedule_func(source);
        }
    }

    fn wrap(&mut self, source: usize) {
        let (readers, name) = (self.readers(source), self.new_name("w"));
        let (reader, model) = (self.pick(&readers).0, self.sources[source].clone());
        let reader_name = self.sources[reader].name.clone();
        let is_clone = !model.is_image && !model.is_extern && self.chance(35);
        let is_for_all = !is_clone && self.chance(30);
        let method = match () {
            _ if is_clone => format!("clone_in({reader_name})"),
            _ if is_for_all => "in_all()".into(),
            _ => format!("in_({reader_name})"),
        };
        if !self.direct(format!("{name} = {}.{method}", model.name)) {
            return;
        }
        let wrapper = self.add_copy(source, name);
        for func in (0..wrapper).filter(|&func| is_for_all || func == reader) {
            let calls = self.sources[func].stages.iter_mut().flatten();
            calls.filter(|callee| **callee == source).for_each(|callee| *callee = wrapper);
        }
        self.sources[wrapper].spread = model.spread;
        if is_clone {
            self.sources[wrapper].stages = model.stages;
        }
        self.schedule_func(wrapper);
    }

    fn schedule_func(&mut self, func: usize) {
        let Source { name, stages, is_output, is_extern, spread, .. } = self.sources[func].clone();
        let (mut legal, mut copies, mut redundancy) = (None::<Vec<Site>>, 0, 1);
        let mut feeds_extern = false;
        for (reader, stage) in self.readers(func) {
            let Source { placed, is_extern, .. } = &self.sources[reader];
            let body = &placed.bodies[stage];
            legal.get_or_insert_with(|| body.clone()).retain(|site| body.contains(site));
            copies += placed.inlined.unwrap_or(1);
            redundancy = redundancy.max(placed.redundancy);
            feeds_extern |= is_extern;
        }
        let mut legal = legal.filter(|_| !is_output).unwrap_or_default();
        let nested = redundancy * spread.max(1) * stages.len();
        let limit = if self.gpu.is_some() { MAX_GPU_REDUNDANCY } else { MAX_REDUNDANCY };
        if nested > limit {
            legal.clear();
        }
        legal.retain(|site| !((is_extern || feeds_extern) && site.widening.is_on_gpu));
        let may_default = !is_output && !is_extern && !feeds_extern && nested <= limit;
        let is_boundary = name.starts_with('e');
        let percent = if is_boundary {
            70
        } else if self.theme == Theme::Anything {
            25
        } else {
            10
        };
        if may_default && copies <= MAX_INLINED_COPIES && self.chance(percent) {
            let (bodies, inlined) = (vec![legal.clone(); stages.len()], Some(copies));
            self.sources[func].placed =
                Placed { inlined, around: legal, bodies, redundancy: nested, ..Placed::default() };
            return;
        }

        let partner =
            self.chance_in(Theme::Sharing, 95, 45).then(|| self.partner(func, &legal)).flatten();
        let position = match partner {
            Some(partner) => legal
                .iter()
                .position(|site| self.sources[partner].placed.around.first() == Some(site)),
            None => self.choose_site(&legal),
        };
        let around = position.map_or(Vec::new(), |position| legal[position..].to_vec());
        match around.first() {
            Some(Site { owner, var, .. }) => {
                self.direct(format!("{name}.compute_at({owner}, {var})"))
            }
            None => !is_output && self.direct(format!("{name}.compute_root()")),
        };
        self.choose_storage(func, &around);
        let redundancy = if around.is_empty() { 1 } else { nested };
        self.sources[func].placed = Placed { around, redundancy, partner, ..Placed::default() };
        self.schedule_stages(func, partner);
    }

    /// `None` is the root.
    fn choose_site(&mut self, legal: &[Site]) -> Option<usize> {
        let in_vectors = self.chance(12);
        let suits =
            |site: &Site| (in_vectors || site.widening.lanes == 1) && !site.var.contains(".inner");
        let suitable: Vec<usize> = (0..legal.len()).filter(|&at| suits(&legal[at])).collect();
        let nested = self.chance_in(Theme::Sliding, 94, 72);
        let site = self.rng.choice(&suitable).min(self.rng.choice(&suitable));
        site.copied().filter(|_| nested)
    }

    /// A function to share loops with: one that is computed where this can be, and never needs it.
    fn partner(&mut self, func: usize, legal: &[Site]) -> Option<usize> {
        let mut needing = vec![func];
        let mut next = 0;
        while let Some(&source) = needing.get(next) {
            let partner = |func: usize| self.sources[func].placed.partner;
            let sharers = (0..self.sources.len()).filter(|&other| partner(other) == Some(source));
            let readers = self.readers(source).into_iter().map(|reader| reader.0);
            for func in readers.chain(sharers).chain(partner(source)) {
                needing.extend((!needing.contains(&func)).then_some(func));
            }
            next += 1;
        }
        let suits = |&other: &usize| {
            let Source { placed, rank, .. } = &self.sources[other];
            let is_near = placed.around.first().is_none_or(|site| legal.contains(site));
            is_near && !placed.nests.is_empty() && *rank > 0 && !needing.contains(&other)
        };
        let candidates: Vec<usize> = (0..self.sources.len()).filter(suits).collect();
        self.rng.choice(candidates).filter(|_| !self.sources[func].is_extern)
    }

    fn schedule_stages(&mut self, func: usize, partner: Option<usize>) {
        let Source { name, stages, is_extern, placed, .. } = self.sources[func].clone();
        if is_extern {
            self.sources[func].placed.bodies = vec![placed.around];
            return;
        }
        let outside = placed.around.first().map_or(Widening::NONE, |site| site.widening);
        let (mut nests, mut bodies, mut partials) = (Vec::new(), Vec::new(), Vec::new());
        for index in 0..stages.len() {
            let stage =
                index.checked_sub(1).map_or(name.clone(), |n| format!("{name}.update({n})"));
            let mut nest = Nest::new(stage, outside);
            let model = partner.and_then(|p| self.sources[p].placed.nests.get(index).cloned());
            match model.filter(|_| index == 0 || self.chance(60)) {
                Some(model) => self.share_loops(&mut nest, &model, outside),
                None => partials.extend(self.schedule_alone(func, index, &mut nest)),
            }
            bodies.push(self.sites_in(&name, &nest, &placed.around));
            nests.push(nest);
        }
        (self.sources[func].placed.nests, self.sources[func].placed.bodies) = (nests, bodies);
        partials.into_iter().for_each(|partial| self.schedule_func(partial));
    }

    /// Gives the function that `rfactor` made, if it was used.
    fn schedule_alone(&mut self, func: usize, index: usize, nest: &mut Nest) -> Option<usize> {
        let has_domain = self.all_loops(nest).iter().any(|var| var.starts_with('r'));
        let is_dot = self.theme == Theme::DotProducts;
        if has_domain && (is_dot || self.chance_in(Theme::Reductions, 30, 15)) {
            self.apply(nest, "atomic()".into());
        }
        let steps = if self.sources[func].is_output {
            self.pick(&[0, 1, 1, 2, 2, 3])
        } else {
            self.pick(&[0, 0, 1, 1, 2])
        };
        self.reshape(nest, steps);
        let is_partial = self.sources[func].name.starts_with('q');
        let factors = has_domain && !is_partial && self.chance_in(Theme::Reductions, 65, 25);
        let partial = factors.then(|| self.rfactor(func, index, nest)).flatten();
        self.choose_kinds(nest);
        let loops = self.plain_loops(nest);
        let callees =
            self.sources[func].stages[index].iter().filter(|&&c| self.sources[c].is_image);
        let image = callees.map(|&image| self.sources[image].name.clone()).next();
        if let Some(image) = image.filter(|_| !loops.is_empty() && self.chance(8)) {
            let within = self.rng.usize(..loops.len());
            let (from, offset) = (self.pick(&loops[within..]), self.word("1 2 8 k"));
            self.direct(format!(
                "{}.prefetch({image}, {}, {from}, {offset})",
                nest.stage, loops[within]
            ));
        }
        if self.chance(6) {
            self.specialize(nest);
        }
        partial
    }

    fn rfactor(&mut self, func: usize, index: usize, nest: &Nest) -> Option<usize> {
        let name = self.new_name("q");
        // Which loops belong to the reduction shows in whether the directive is refused.
        let is_accepted = (0..4).any(|_| {
            let mut loops = self.plain_loops(nest);
            self.rng.shuffle(&mut loops);
            loops.truncate(self.pick(&[1, 1, 1, 2]));
            let vars: Vec<_> = loops.iter().map(|_| self.new_name("u")).collect();
            self.direct(format!(
                "{name} = {}.rfactor([{}], [{}])",
                nest.stage,
                loops.join(", "),
                vars.join(", ")
            ))
        });
        is_accepted.then(|| {
            let partial = self.add_copy(func, name);
            let calls = std::mem::replace(&mut self.sources[func].stages[index], vec![partial]);
            self.sources[partial].stages = vec![Vec::new(), calls];
            self.sources[partial].spread = self.sources[func].spread.min(20);
            partial
        })
    }

    fn share_loops(&mut self, nest: &mut Nest, model: &Nest, outside: Widening) {
        let mut own = Nest::new(nest.stage.clone(), outside);
        for directive in &model.history {
            self.apply(&mut own, directive.clone());
        }
        (nest.widened, nest.history) = (model.widened.clone(), own.history);
        let [own, others] = [&*nest, model].map(|nest| self.all_loops(nest));
        let alike = own.iter().rev().zip(others.iter().rev()).take_while(|(a, b)| a == b);
        let nameable: Vec<_> =
            alike.map(|pair| pair.0).filter(|var| !var.contains(".inner")).collect();
        if let Some(var) = self.rng.choice(nameable) {
            self.direct(format!("{}.compute_with({}, {var})", nest.stage, model.stage));
        }
    }

    /// The loops of a nest, each by its stage and by its function, and then those around it.
    fn sites_in(&mut self, func: &str, nest: &Nest, around: &[Site]) -> Vec<Site> {
        let mut widening = around.first().map_or(Widening::NONE, |site| site.widening);
        let mut vars = self.all_loops(nest);
        vars.extend(self.chance(10).then(|| "outermost".into()));
        let mut sites = Vec::new();
        for var in vars.into_iter().rev() {
            widening = widening.times(nest.widened.get(&var).copied().unwrap_or(Widening::NONE));
            sites.push(Site { owner: func.into(), var: var.clone(), widening });
            if nest.stage != func && self.chance(30) {
                sites.push(Site { owner: nest.stage.clone(), var, widening });
            }
        }
        sites.into_iter().rev().chain(around.iter().cloned()).collect()
    }
}
