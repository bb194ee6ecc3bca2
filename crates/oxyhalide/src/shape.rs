//! The shapes of a pipeline's input and output buffers, and the constraints on them.

use crate::error::{count, refuse};
use crate::expr::{Constraint, Kind, typing};
use crate::func::Wrappers;
use crate::limits::MAX_RANK;
use crate::shared::{identity, lock, next_id};
use crate::sticky::Sticky;
use crate::{AnyBuffer, Expr, Location, Result, Type};
use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, Weak};

/// A buffer argument, input or output.
#[derive(Clone)]
pub(crate) struct Image(pub Arc<ImageData>);

pub(crate) struct ImageData {
    id: u64,
    name: String,
    pub ty: Type,
    pub rank: usize,
    pub role: Role,
    pub at: Location,
    pub error: Sticky,
    pub dims: Mutex<Vec<DimRules>>,
    pub buffer: Mutex<Option<Arc<AnyBuffer>>>,
    pub wrappers: Wrappers,
    pub is_traced: AtomicBool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Input,
    Embedded,
    Output,
}

#[derive(Clone, Default)]
pub(crate) struct DimRules {
    /// Indexed by `Field`.
    pub required: [Option<Constraint>; 3],
    pub estimate: Option<(i32, i32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Field {
    Min,
    Extent,
    Stride,
}

#[derive(Clone)]
pub(crate) struct WeakImage(Weak<ImageData>);

identity!(Image);

impl Image {
    #[track_caller]
    pub fn new(name: &str, ty: Type, rank: usize, role: Role) -> Image {
        let (id, error) = (next_id(), Sticky::default());
        let rank = error.run(|| check_rank(name, rank)).unwrap_or(0);
        let mut dims = vec![DimRules::default(); rank];
        if let Some(innermost) = dims.first_mut() {
            innermost.required[Field::Stride as usize] = Some(Constraint::new(&Expr::from(1), id));
        }
        let (name, at, dims) = (name.to_owned(), Location::caller(), Mutex::new(dims));
        let (buffer, wrappers, is_traced) = Default::default();
        Image(Arc::new(ImageData {
            id,
            name,
            ty,
            rank,
            role,
            at,
            error,
            dims,
            buffer,
            wrappers,
            is_traced,
        }))
    }

    pub fn id(&self) -> u64 {
        self.0.id
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn downgrade(&self) -> WeakImage {
        WeakImage(Arc::downgrade(&self.0))
    }

    pub fn dim(&self, dim: usize) -> Dimension {
        Dimension { image: self.clone(), dim }
    }

    #[track_caller]
    pub fn set_estimates(&self, region: Vec<(Expr, Expr)>) {
        self.0.error.run(|| {
            if region.len() != self.0.rank {
                refuse!(Rank, "`{}` has {}, but got estimates for {}", self.name(),
                    count(self.0.rank, "dimension"), region.len();
                    "give a (min, extent) pair for each");
            }
            for (dim, (min, extent)) in region.into_iter().enumerate() {
                self.dim(dim).set_estimate(min, extent);
            }
            Ok(())
        });
    }
}

pub(crate) fn check_rank(name: &str, rank: usize) -> Result<usize> {
    if rank > MAX_RANK {
        refuse!(Limit, "`{name}` has {rank} dimensions, and the limit is {MAX_RANK}";
            "merge some of them into one");
    }
    Ok(rank)
}

pub(crate) fn estimate(name: &str, min: Expr, extent: Expr) -> Result<(i32, i32)> {
    let number = |value| {
        let value = typing::coordinate("an estimate", value)?;
        match value.as_int() {
            Some(number) => Ok(number as i32),
            None => refuse!(Argument, "`{value}` cannot be an estimate for `{name}`";
                "give a typical value as a constant"),
        }
    };
    Ok((number(min)?, number(extent)?))
}

impl WeakImage {
    pub fn upgrade(&self) -> Option<Image> {
        self.0.upgrade().map(Image)
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["min", "extent", "stride"][*self as usize])
    }
}

/// One dimension of an input or output buffer: its shape in each call, and constraints on that.
///
/// A constant stride is compiled in, and a buffer with another is copied on the way in or out.
/// A call that breaks any other constraint is refused.
#[derive(Clone, Debug)]
pub struct Dimension {
    image: Image,
    dim: usize,
}

impl Dimension {
    /// The least coordinate.
    #[track_caller]
    pub fn min(&self) -> Expr {
        self.field(Field::Min)
    }

    /// The number of coordinates.
    #[track_caller]
    pub fn extent(&self) -> Expr {
        self.field(Field::Extent)
    }

    /// The greatest coordinate.
    #[track_caller]
    pub fn max(&self) -> Expr {
        self.min() + self.extent() - 1
    }

    /// The distance in memory, in elements, from one coordinate to the next.
    #[track_caller]
    pub fn stride(&self) -> Expr {
        self.field(Field::Stride)
    }

    /// Requires this least coordinate.
    #[track_caller]
    pub fn set_min(&self, min: impl Into<Expr>) -> &Self {
        self.require(Field::Min, Some(min.into()))
    }

    /// Requires this extent.
    #[track_caller]
    pub fn set_extent(&self, extent: impl Into<Expr>) -> &Self {
        self.require(Field::Extent, Some(extent.into()))
    }

    /// Requires this least coordinate and extent.
    #[track_caller]
    pub fn set_bounds(&self, min: impl Into<Expr>, extent: impl Into<Expr>) -> &Self {
        self.set_min(min).set_extent(extent)
    }

    /// Requires this stride. By default dimension 0 has stride 1, and the others any.
    #[track_caller]
    pub fn set_stride(&self, stride: impl Into<Expr>) -> &Self {
        self.require(Field::Stride, Some(stride.into()))
    }

    /// Compiles for any stride.
    #[track_caller]
    pub fn set_any_stride(&self) -> &Self {
        self.require(Field::Stride, None)
    }

    /// Gives the autoscheduler a typical least coordinate and extent.
    #[track_caller]
    pub fn set_estimate(&self, min: impl Into<Expr>, extent: impl Into<Expr>) -> &Self {
        self.image.0.error.run(|| {
            self.check()?;
            let estimate = estimate(self.image.name(), min.into(), extent.into())?;
            lock(&self.image.0.dims)[self.dim].estimate = Some(estimate);
            Ok(())
        });
        self
    }

    /// The typical least coordinate and extent, if they were given.
    pub fn estimate(&self) -> Option<(i32, i32)> {
        lock(&self.image.0.dims).get(self.dim)?.estimate
    }

    /// Another dimension of the same buffer, for chaining.
    pub fn dim(&self, dim: usize) -> Dimension {
        self.image.dim(dim)
    }

    fn check(&self) -> Result<()> {
        self.image.0.error.check()?;
        if self.dim >= self.image.0.rank {
            refuse!(Rank, "`{}` has {}, so there is no dimension {}", self.image.name(),
                count(self.image.0.rank, "dimension"), self.dim; "dimensions count from 0");
        }
        Ok(())
    }

    #[track_caller]
    fn field(&self, field: Field) -> Expr {
        Expr::build([], |[]| {
            self.check()?;
            if let (Role::Embedded, Some(buffer)) =
                (self.image.0.role, &*lock(&self.image.0.buffer))
            {
                match field {
                    Field::Min => return Ok(crate::i32(buffer.dim(self.dim).min)),
                    Field::Extent => return Ok(crate::i32(buffer.dim(self.dim).extent)),
                    Field::Stride => {}
                }
            }
            Ok(Expr::node(Kind::Shape(self.image.clone(), self.dim, field), Type::I32, []))
        })
    }

    #[track_caller]
    fn require(&self, field: Field, value: Option<Expr>) -> &Self {
        self.image.0.error.run(|| {
            self.check()?;
            let what = format!("the {field} of `{}`", self.image.name());
            let value = value.map(|value| typing::uniform_coordinate(&what, value)).transpose()?;
            lock(&self.image.0.dims)[self.dim].required[field as usize] =
                value.map(|value| Constraint::new(&value, self.image.id()));
            Ok(())
        });
        self
    }
}

/// The methods that input and output buffers share.
macro_rules! shape_methods {
    ($handle:ident) => {
        impl $handle {
            /// The name that errors use.
            pub fn name(&self) -> &str {
                self.0.name()
            }

            /// The type of the elements.
            pub fn ty(&self) -> $crate::Type {
                self.0.0.ty
            }

            /// The number of dimensions.
            pub fn rank(&self) -> usize {
                self.0.0.rank
            }

            /// One dimension's shape and constraints.
            pub fn dim(&self, dim: usize) -> $crate::Dimension {
                self.0.dim(dim)
            }

            /// The extent of dimension 0.
            #[track_caller]
            pub fn width(&self) -> $crate::Expr {
                self.dim(0).extent()
            }

            /// The extent of dimension 1.
            #[track_caller]
            pub fn height(&self) -> $crate::Expr {
                self.dim(1).extent()
            }

            /// The extent of dimension 2.
            #[track_caller]
            pub fn channels(&self) -> $crate::Expr {
                self.dim(2).extent()
            }

            /// The `(min, extent)` of each dimension.
            #[track_caller]
            pub fn region(&self) -> Vec<($crate::Expr, $crate::Expr)> {
                let pair = |dim| (self.dim(dim).min(), self.dim(dim).extent());
                $crate::location::here(|| (0..self.rank()).map(pair).collect())
            }

            /// Gives the autoscheduler a typical `(min, extent)` for each dimension.
            #[track_caller]
            pub fn set_estimates(&self, region: impl $crate::Region) -> &Self {
                self.0.set_estimates(region.into_pairs());
                self
            }

            /// Where the buffer was declared.
            pub fn location(&self) -> &$crate::Location {
                &self.0.0.at
            }

            /// The first mistake made in a call on this buffer or one of its dimensions.
            pub fn error(&self) -> Option<&$crate::Error> {
                self.0.0.error.get()
            }

            pub(crate) fn id(&self) -> u64 {
                self.0.id()
            }
        }

        $crate::shared::identity!($handle);
    };
}
pub(crate) use shape_methods;

/// The buffer that receives an output of a pipeline. See [`Func::output_buffer`](crate::Func).
#[derive(Clone)]
pub struct OutputBuffer(pub(crate) Image);

shape_methods!(OutputBuffer);
