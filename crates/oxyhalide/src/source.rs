//! Whatever can be read at coordinates.

use crate::error::{count, refuse};
use crate::expr::{Callee, Kind, typing};
use crate::func::Wrappers;
use crate::location::here;
use crate::{Expr, Func, ImageParam, List, Result, Type, Var};

/// A function or an input image.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A function.
    Func(Func),
    /// An input image.
    Image(ImageParam),
}

impl Source {
    /// The name that errors use.
    pub fn name(&self) -> &str {
        match self {
            Source::Func(func) => func.name(),
            Source::Image(image) => image.name(),
        }
    }

    /// The value at these coordinates.
    #[track_caller]
    pub fn at(&self, coordinates: impl List<Expr>) -> Expr {
        Expr::build([], |[]| {
            let mut values = self.call(coordinates.into_vec())?;
            if values.len() > 1 {
                refuse!(Rank, "`{}` has {} values at each point", self.name(), values.len();
                    "read them with `unpack` or `values_at`");
            }
            Ok(values.remove(0))
        })
    }

    /// Each element of the tuple at these coordinates.
    #[track_caller]
    pub fn values_at(&self, coordinates: impl List<Expr>) -> Vec<Expr> {
        here(|| {
            self.call(coordinates.into_vec()).unwrap_or_else(|error| {
                let elements = self.signature().map_or(1, |(_, types)| types.len());
                vec![Expr::or_error(Err(error)); elements]
            })
        })
    }

    pub(crate) fn call(&self, coordinates: Vec<Expr>) -> Result<Vec<Expr>> {
        let (vars, types) = self.signature()?;
        let coordinates = self.coordinates(vars.len(), coordinates)?;
        let element =
            |(index, &ty)| Expr::node(Kind::Call(self.callee(), index), ty, &*coordinates);
        types.iter().enumerate().map(element).map(Expr::checked).collect()
    }

    /// Checks a call's arguments, and expands a placeholder among them.
    pub(crate) fn coordinates(&self, rank: usize, mut given: Vec<Expr>) -> Result<Vec<Expr>> {
        given.iter().try_for_each(|arg| arg.error().cloned().map_or(Ok(()), Err))?;
        let placeholder = given.iter().position(|arg| arg.as_var() == Some(Var::placeholder()));
        if let Some(at) = placeholder {
            let implicit = (rank + 1).saturating_sub(given.len());
            given.splice(at..=at, (0..implicit).map(|index| Var::implicit(index).into()));
        }
        if given.len() != rank {
            refuse!(Rank, "`{}` has {}, but is given {}", self.name(), count(rank, "dimension"),
                count(given.len(), "coordinate"); "give one coordinate for each dimension");
        }
        let coordinate = |arg: Expr| match arg.ty() {
            Type::I32 => Ok(arg.typed()),
            _ => typing::coordinate(&format!("a coordinate of `{}`", self.name()), arg),
        };
        given.into_iter().map(coordinate).collect()
    }

    /// The pure variables and the types. An image's variables are the implicit ones.
    pub(crate) fn signature(&self) -> Result<(Vec<Var>, Vec<Type>)> {
        match self {
            Source::Func(func) => {
                func.check_defined()?;
                Ok((func.vars().to_vec(), func.types().to_vec()))
            }
            Source::Image(image) => {
                image.0.0.error.check()?;
                Ok(((0..image.rank()).map(Var::implicit).collect(), vec![image.ty()]))
            }
        }
    }

    pub(crate) fn callee(&self) -> Callee {
        match self {
            Source::Func(func) => Callee::Func(func.clone()),
            Source::Image(image) => Callee::Image(image.clone()),
        }
    }

    pub(crate) fn id(&self) -> u64 {
        match self {
            Source::Func(func) => func.id(),
            Source::Image(image) => image.id(),
        }
    }

    pub(crate) fn wrappers(&self) -> &Wrappers {
        match self {
            Source::Func(func) => &func.data.wrappers,
            Source::Image(image) => &image.0.0.wrappers,
        }
    }
}

impl Expr {
    /// What this node reads, if it is a call.
    pub(crate) fn as_call(&self) -> Option<Source> {
        match self.kind() {
            Kind::Call(Callee::Func(func), _) => Some(func.into()),
            Kind::Call(Callee::Image(image), _) => Some(image.into()),
            _ => None,
        }
    }
}

impl From<&Func> for Source {
    fn from(func: &Func) -> Source {
        Source::Func(func.clone())
    }
}

impl From<&ImageParam> for Source {
    fn from(image: &ImageParam) -> Source {
        Source::Image(image.clone())
    }
}

impl From<&Source> for Source {
    fn from(source: &Source) -> Source {
        source.clone()
    }
}
