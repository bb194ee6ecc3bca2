//! A schedule as the calls that make it. This is also the stored form, so change it only with the
//! version of schedule files.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Script {
    /// The pipeline's functions, in its order. A function's label is its place here, and those that
    /// steps make follow on.
    pub funcs: Vec<Subject>,
    /// The names of the pipeline's inputs, by label.
    pub images: Vec<String>,
    pub steps: Vec<Step>,
}

/// Enough of a function to notice that a script is for another pipeline.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subject {
    pub name: String,
    pub rank: usize,
    pub updates: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub reason: String,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Action {
    /// Stage 0 is the pure definition.
    Direct {
        func: usize,
        stage: usize,
        directives: Vec<Directive>,
    },
    // Each of the others makes a function.
    WrapFunc {
        func: usize,
        readers: Vec<usize>,
    },
    WrapImage {
        image: usize,
        readers: Vec<usize>,
    },
    Clone {
        func: usize,
        readers: Vec<usize>,
    },
    Rfactor {
        func: usize,
        stage: usize,
        preserved: Name,
        var: Name,
    },
    MoveDefinitions {
        func: usize,
    },
}

/// A variable, or the name of a loop.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Name {
    Given(String),
    /// A variable that has no name.
    Pure {
        func: usize,
        dim: usize,
    },
    /// A variable of a stage's domain, as that was before any step.
    Reduction {
        func: usize,
        stage: usize,
        index: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Directive {
    ComputeRoot,
    ComputeAt(usize, Name),
    StoreRoot,
    StoreAt(usize, Name),
    ReorderStorage(Vec<Name>),
    AlignBounds(Name, u32),
    /// The old loop, the outer and the inner.
    Split([Name; 3], u32, Tail),
    /// The inner loop, the outer and the fused.
    Fuse([Name; 3]),
    Reorder(Vec<Name>),
    Parallel(Name),
    Vectorize(Name),
    Unroll(Name),
    Atomic,
    GpuBlocks(Vec<Name>),
    GpuThreads(Vec<Name>),
    GpuSingleThread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tail {
    /// Only in a pure definition on a processor, where it is the default.
    Shift,
    Guard,
}

impl Script {
    /// What it does, without its reasons.
    pub fn effect(&self) -> Vec<Action> {
        self.steps.iter().map(|step| step.action.clone()).collect()
    }

    /// The first step with a label, a stage or a dimension that is out of range.
    pub fn first_stray_step(&self) -> Option<usize> {
        let mut labels = self.funcs.len();
        let is_known = |name: &Name| match *name {
            Name::Given(_) => true,
            Name::Pure { func, dim } => self.funcs.get(func).is_some_and(|func| dim < func.rank),
            Name::Reduction { func, stage, .. } => {
                self.funcs.get(func).is_some_and(|func| (1..=func.updates).contains(&stage))
            }
        };
        self.steps.iter().position(|step| {
            let (funcs, names): (Vec<usize>, Vec<&Name>) = match &step.action {
                Action::Direct { func, directives, .. } => {
                    let hosts = directives.iter().filter_map(|directive| match directive {
                        Directive::ComputeAt(host, _) | Directive::StoreAt(host, _) => Some(*host),
                        _ => None,
                    });
                    (
                        hosts.chain([*func]).collect(),
                        directives.iter().flat_map(Directive::names).collect(),
                    )
                }
                Action::WrapFunc { func, readers } | Action::Clone { func, readers } => {
                    ([&readers[..], &[*func]].concat(), Vec::new())
                }
                Action::WrapImage { image, .. } if *image >= self.images.len() => return true,
                Action::WrapImage { readers, .. } => (readers.clone(), Vec::new()),
                Action::Rfactor { func, preserved, var, .. } => (vec![*func], vec![preserved, var]),
                Action::MoveDefinitions { func } => (vec![*func], Vec::new()),
            };
            let is_stray =
                funcs.iter().any(|&func| func >= labels) || !names.into_iter().all(is_known);
            labels += usize::from(!matches!(step.action, Action::Direct { .. }));
            is_stray
        })
    }
}

impl Directive {
    pub fn names(&self) -> &[Name] {
        use Directive::*;
        match self {
            ComputeRoot | StoreRoot | Atomic | GpuSingleThread => &[],
            ComputeAt(_, name) | StoreAt(_, name) | AlignBounds(name, _) => {
                std::slice::from_ref(name)
            }
            Parallel(name) | Vectorize(name) | Unroll(name) => std::slice::from_ref(name),
            Split(names, ..) | Fuse(names) => names,
            ReorderStorage(names) | Reorder(names) | GpuBlocks(names) | GpuThreads(names) => names,
        }
    }
}
