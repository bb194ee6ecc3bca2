//! Lays out the loops, and infers what each function computes and stores at each of them.
//!
//! Functions are placed from the outputs back, so every reader of a function is in the tree before
//! it is. Two kinds of region are inferred at each level:
//!
//! - *Required*: what must hold true values. It leaves out the tails of loops nested inside the
//!   level, so that rounding up does not compound along a chain of stages.
//! - *Touched*: everything that is read or written, tails included. It sizes storage.
//!
//! A point that is touched but not required may hold anything, and feeds only such points.

mod axes;
mod bounds;
mod emit;
mod hosts;
mod indirect;
mod leaf;
mod nests;
mod order;
mod outline;
mod prefetch;
mod sites;
mod slide;
mod stop;
mod storage;
mod trace;

use crate::LowerError;
use crate::context::Context;
use crate::needed::Needed;
use crate::prepare::Plan;
use crate::region::{Footprint, Ranging, Region, StageId};
use crate::schedule::{LoopKind, LoopName, Partition, StageSchedule};
use oxyhalide_ir::interval::Intervals;
use oxyhalide_ir::{ExprId, FuncId, HostId, Source, Stmt, VarId};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use storage::Storage;

pub(crate) struct LoopNest {
    pub body: Stmt,
    pub outline: String,
    /// Of each input and output.
    pub touched: FxHashMap<Source, Region>,
    /// What is required of each function that has a `bound`, before that applies.
    pub bounded: Vec<(FuncId, Region)>,
    pub entry_checks: Vec<Stmt>,
}

pub(crate) fn build(
    cx: &mut Context,
    plan: &Plan,
    needed: &Needed,
) -> Result<LoopNest, LowerError> {
    hosts::refuse_inlined_dumps(cx, plan)?;
    let mut tree = Tree::new(cx, plan, needed);
    for group in order::groups(tree.cx, plan)?.iter().rev() {
        tree.place(group)?;
    }
    let (touched, bounded) = (tree.touched_images()?, tree.bounded_funcs()?);
    let (body, outline) = (tree.emit()?, tree.outline());
    Ok(LoopNest { body, outline, touched, bounded, entry_checks: tree.entry_checks })
}

macro_rules! tables {
    ($($id:ident $table:ident $item:ty,)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        struct $id(usize);

        impl<'a> std::ops::Index<$id> for Tree<'a, '_> {
            type Output = $item;
            fn index(&self, id: $id) -> &$item {
                &self.$table[id.0]
            }
        }

        impl<'a> std::ops::IndexMut<$id> for Tree<'a, '_> {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$table[id.0]
            }
        }
    )*};
}
tables! { LevelId levels Level, NestId nests Nest<'a>, InstanceId instances Instance, }

const ROOT: LevelId = LevelId(0);

/// A place where functions can be computed: the root, the outside of a stage's loops, or the
/// inside of one loop.
#[derive(Default)]
struct Level {
    parent: Option<LevelId>,
    depth: usize,
    counter: Option<Counter>,
    /// The nests that run here, more than one under `compute_with`, with their names for it.
    owners: Vec<(NestId, Option<LoopName>)>,
    /// Conditions `e <= 0` on everything inside.
    guards: Vec<ExprId>,
    /// Computed here, last first.
    productions: Vec<Production>,
    children: Vec<Child>,
}

/// A loop over `0..extent`.
#[derive(Clone, Copy)]
struct Counter {
    var: VarId,
    extent: ExprId,
    kind: LoopKind,
    partition: Partition,
    /// Stands for `var == 0` in the regions that slide along this loop, once one does.
    first: Option<VarId>,
}

#[derive(Clone, Copy)]
enum Child {
    Loop(LevelId),
    Leaf(NestId),
}

/// Functions that are computed together: one, unless they share loops.
struct Production {
    instances: Vec<InstanceId>,
    steps: Vec<Step>,
}

/// The loops of one stage, or of several that share them.
enum Step {
    Loops(LevelId),
    Branch { condition: ExprId, then: Box<Step>, otherwise: Box<Step> },
    Fail(HostId),
}

/// One computation of a function. There are several when its readers share no loop at its site.
struct Instance {
    func: FuncId,
    level: LevelId,
    readers: Vec<NestId>,
    nests: Vec<NestId>,
    /// The dimensions in which it must write nothing outside its region.
    exact: Vec<bool>,
    /// The outermost loop that it slides along, and the dimension that moves with it.
    slide: Option<(LevelId, usize)>,
    /// Made before it is computed.
    checks: Vec<Stmt>,
    storage: Option<Storage>,
}

/// One stage of an instance under one of its schedules.
struct Nest<'a> {
    instance: InstanceId,
    stage: StageId,
    schedule: &'a StageSchedule,
    /// The outside of its loops, then the loops from the outermost in.
    levels: Vec<LevelId>,
    coordinates: Vec<axes::Coordinate>,
    /// For each axis, whether it counts through the reduction domain.
    reduces: Vec<bool>,
    /// Guards that are inside its innermost level because other nests share that.
    leaf_guards: Vec<ExprId>,
    callees: FxHashMap<FuncId, InstanceId>,
    stop_flags: Option<stop::StopFlags>,
}

struct Tree<'a, 'p> {
    cx: &'a mut Context<'p>,
    plan: &'a Plan,
    needed: &'a Needed,
    levels: Vec<Level>,
    nests: Vec<Nest<'a>>,
    instances: Vec<Instance>,
    readers: FxHashMap<Source, Vec<NestId>>,
    /// For each function, whether the host could see that it computed a point it need not.
    observable: Vec<bool>,
    entry_checks: Vec<Stmt>,
    /// The instances that are stored further out than they are computed.
    outliving: Vec<InstanceId>,
    // Answers so far.
    required: FxHashMap<(InstanceId, LevelId), bounds::Stages>,
    rangings: FxHashMap<(NestId, LevelId), Ranging>,
    touched_reads: FxHashMap<(NestId, LevelId), Rc<Footprint>>,
    eliminators: FxHashMap<LevelId, Intervals>,
}

impl<'a, 'p> Tree<'a, 'p> {
    fn new(cx: &'a mut Context<'p>, plan: &'a Plan, needed: &'a Needed) -> Self {
        let observable = order::observable(cx, plan);
        let (nests, instances, readers, entry_checks) = Default::default();
        let (required, rangings, touched_reads, eliminators) = Default::default();
        let levels = vec![Level::default()];
        Tree {
            cx,
            plan,
            needed,
            levels,
            nests,
            instances,
            readers,
            observable,
            entry_checks,
            outliving: Vec::new(),
            required,
            rangings,
            touched_reads,
            eliminators,
        }
    }

    /// `level` and each one around it, out to the root.
    fn outwards(&self, level: LevelId) -> impl Iterator<Item = LevelId> {
        std::iter::successors(Some(level), |&level| self[level].parent)
    }

    fn innermost(&self, nest: NestId) -> LevelId {
        *self[nest].levels.last().expect("a nest has at least its outside")
    }

    fn kind(&self, level: LevelId) -> Option<LoopKind> {
        self[level].counter.map(|counter| counter.kind)
    }

    /// Whether what is at this level runs on a GPU.
    fn is_on_device(&self, level: LevelId) -> bool {
        self.outwards(level).any(|level| {
            let is_single = |&(nest, _): &(NestId, _)| self[nest].schedule.single_thread.is_some();
            self.kind(level).is_some_and(LoopKind::is_gpu)
                || self[level].owners.iter().any(is_single)
        })
    }

    /// Adds the functions of one group wherever their readers need them.
    fn place(&mut self, group: &[FuncId]) -> Result<(), LowerError> {
        let mut by_level: std::collections::BTreeMap<LevelId, Vec<InstanceId>> = Default::default();
        for &func in group {
            for (level, readers) in self.compute_sites(func)? {
                by_level.entry(level).or_default().push(self.new_instance(func, level, readers));
            }
        }
        for (level, instances) in by_level {
            for &instance in &instances {
                self.settle_region(instance)?;
            }
            let steps = self.build_steps(level, &instances)?;
            for &instance in &instances {
                self[instance].storage = Some(self.lay_out(instance)?);
            }
            self[level].productions.push(Production { instances, steps });
        }
        Ok(())
    }

    fn new_instance(&mut self, func: FuncId, level: LevelId, readers: Vec<NestId>) -> InstanceId {
        let id = InstanceId(self.instances.len());
        readers.iter().for_each(|&reader| _ = self[reader].callees.insert(func, id));
        let exact = vec![self.observable[func.index()]; self.plan.func(func).vars.len()];
        let (nests, slide, checks, storage) = Default::default();
        self.instances.push(Instance {
            func,
            level,
            readers,
            nests,
            exact,
            slide,
            checks,
            storage,
        });
        id
    }
}
