//! Pure variables, and the names of loops.

use crate::RVar;
use crate::shared::{lock, next_id};
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Mutex;

/// A coordinate of a function, or the name of a loop. Variables of the same name are the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Var(Name);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Given(&'static str),
    Fresh(u64),
    Implicit(usize),
    Placeholder,
    Outermost,
}

/// Several variables at once.
///
/// ```
/// let [x, y] = oxyhalide::vars(["x", "y"]);
/// assert_eq!(x, oxyhalide::Var::new("x"));
/// ```
pub fn vars<const N: usize>(names: [&str; N]) -> [Var; N] {
    names.map(Var::new)
}

impl Var {
    /// The variable of this name. `_` is [`Var::placeholder`], and `_0`, `_1` and so on are
    /// [`Var::implicit`].
    pub fn new(name: &str) -> Var {
        static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
        if name == "_" {
            return Var::placeholder();
        }
        if let Some(index) = name.strip_prefix('_').and_then(|digits| digits.parse().ok())
            && name == format!("_{index}")
        {
            return Var::implicit(index);
        }
        let mut names = lock(&NAMES);
        let kept = names.get(name).copied().unwrap_or_else(|| String::leak(name.to_owned()));
        names.insert(kept);
        Var(Name::Given(kept))
    }

    /// A variable unlike every other.
    pub fn fresh() -> Var {
        Var(Name::Fresh(next_id()))
    }

    /// Among a call's arguments, stands for as many implicit variables as the callee still needs.
    /// Among a definition's, stands for the implicit variables that its values use.
    pub const fn placeholder() -> Var {
        Var(Name::Placeholder)
    }

    /// One of the variables that [`Var::placeholder`] stands for, counted from 0.
    pub const fn implicit(index: usize) -> Var {
        Var(Name::Implicit(index))
    }

    /// Names a loop of one iteration around all the others of a stage.
    pub const fn outermost() -> Var {
        Var(Name::Outermost)
    }

    /// The index, if this is an implicit variable.
    pub(crate) fn implicit_index(self) -> Option<usize> {
        if let Name::Implicit(index) = self.0 { Some(index) } else { None }
    }

    /// The name, as `Display` prints it.
    pub fn name(self) -> String {
        self.to_string()
    }

    /// A name that is the same in every run of the program.
    pub(crate) fn stable_name(self) -> String {
        if let Name::Fresh(_) = self.0 { "v".to_owned() } else { self.name() }
    }

    pub(crate) fn is_fresh(self) -> bool {
        matches!(self.0, Name::Fresh(_))
    }

    pub(crate) fn is_reserved(self) -> bool {
        matches!(self.0, Name::Placeholder | Name::Outermost)
    }
}

impl fmt::Display for Var {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Name::Given(name) => f.write_str(name),
            Name::Fresh(id) => write!(f, "v${id}"),
            Name::Implicit(index) => write!(f, "_{index}"),
            Name::Placeholder => f.write_str("_"),
            Name::Outermost => f.write_str("outermost"),
        }
    }
}

impl fmt::Debug for Var {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Var({self})")
    }
}

/// What names a loop in a schedule: a [`Var`] or an [`RVar`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoopVar {
    name: Var,
    owner: Owner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Owner {
    User,
    Domain(u64),
    /// The inner loop that `vectorize_by` and its kin split from the named one.
    Split(u64),
}

impl LoopVar {
    pub(crate) fn of_domain(name: Var, domain: u64) -> LoopVar {
        LoopVar { name, owner: Owner::Domain(domain) }
    }

    pub(crate) fn unnamed_inner(self) -> LoopVar {
        LoopVar { name: self.name, owner: Owner::Split(next_id()) }
    }

    /// The variable that it prints as.
    pub(crate) fn label(self) -> Var {
        self.name
    }

    pub(crate) fn is_outermost(self) -> bool {
        self == Var::outermost().into()
    }

    pub(crate) fn is_unnamed(self) -> bool {
        matches!(self.owner, Owner::Split(_))
    }

    pub(crate) fn stable_name(self) -> String {
        self.name.stable_name() + if self.is_unnamed() { ".inner" } else { "" }
    }
}

impl From<Var> for LoopVar {
    fn from(name: Var) -> LoopVar {
        LoopVar { name, owner: Owner::User }
    }
}

impl From<RVar> for LoopVar {
    fn from(var: RVar) -> LoopVar {
        var.loop_var()
    }
}

impl<T: Clone + Into<LoopVar>> From<&T> for LoopVar {
    fn from(var: &T) -> LoopVar {
        var.clone().into()
    }
}

impl From<&Var> for Var {
    fn from(var: &Var) -> Var {
        *var
    }
}

impl fmt::Display for LoopVar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, if self.is_unnamed() { ".inner" } else { "" })
    }
}
