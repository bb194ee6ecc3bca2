//! Boundary conditions: functions that extend an image, or part of a function, to every coordinate.
//!
//! Their tests cost nothing in the interior, where loops get a copy of their body without them.

use crate::error::{count, refuse};
use crate::expr::typing;
use crate::{Expr, Func, ImageParam, List, Region, Result, Source};
use crate::{clamp, ge, likely, lt, max, min, select};

/// What lies outside a region. The pictures show `abc` extended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Boundary {
    /// `aaa|abc|ccc`.
    RepeatEdge,
    /// `abc|abc|abc`.
    RepeatImage,
    /// `cba|abc|cba`.
    MirrorImage,
    /// `bcb|abc|bab`.
    MirrorInterior,
    /// `kkk|abc|kkk`, with a value for each element of the tuple.
    ConstantExterior(Vec<Expr>),
}

impl Boundary {
    /// A function that equals `source` within `region`, and reads it nowhere else. Dimensions that
    /// are `None`, or past the end of `region`, are left unbounded.
    #[track_caller]
    pub fn apply(&self, source: impl Into<Source>, region: &[Option<(Expr, Expr)>]) -> Func {
        let source = source.into();
        let func = Func::new(&format!("{}_{}", source.name(), self.name()));
        func.data.error.run(|| self.define(&func, &source, region));
        func
    }

    fn name(&self) -> &'static str {
        match self {
            Boundary::RepeatEdge => "repeat_edge",
            Boundary::RepeatImage => "repeat_image",
            Boundary::MirrorImage => "mirror_image",
            Boundary::MirrorInterior => "mirror_interior",
            Boundary::ConstantExterior(_) => "constant_exterior",
        }
    }

    fn define(&self, func: &Func, source: &Source, region: &[Option<(Expr, Expr)>]) -> Result<()> {
        let (name, (vars, types)) = (source.name(), source.signature()?);
        if region.len() > vars.len() {
            refuse!(Rank, "`{name}` has {}, but `{}` got bounds for {}",
                count(vars.len(), "dimension"), self.name(), region.len();
                "give at most one (min, extent) pair for each");
        }
        let mut args: Vec<Expr> = vars.iter().map(Expr::from).collect();
        let mut tests = Vec::new();
        for (x, bounds) in args.iter_mut().zip(region) {
            let Some((first, extent)) = bounds.clone() else { continue };
            let bound = |value| typing::coordinate(&format!("a bound of `{}`", self.name()), value);
            let (first, extent) = (bound(first)?, bound(extent)?);
            let end = &first + &extent;
            let inside = likely(ge(&*x, &first) & lt(&*x, &end));
            let nearest = clamp(likely(&*x), &first, &end - 1);
            *x = match self.fold(&*x - &first, extent) {
                Some(offset) => select(&inside, nearest, clamp(&first + offset, &first, end - 1)),
                None => nearest,
            };
            tests.push(inside);
        }
        let mut values = source.call(args)?;
        if let Boundary::ConstantExterior(exterior) = self {
            if exterior.len() != values.len() {
                refuse!(Rank, "`{name}` has {} at each point, but its exterior has {}",
                    count(values.len(), "value"), exterior.len(); "give one for each");
            }
            for ((value, outside), ty) in values.iter_mut().zip(exterior).zip(types) {
                let what = format!("the exterior of `{name}`");
                let outside = typing::lossless(&what, ty, outside.clone())?;
                *value =
                    tests.iter().fold(value.clone(), |value, test| select(test, value, &outside));
            }
        }
        func.try_define(vars, values)
    }

    /// The offset within the region that an offset outside it reads.
    fn fold(&self, offset: Expr, extent: Expr) -> Option<Expr> {
        match self {
            Boundary::RepeatEdge | Boundary::ConstantExterior(_) => None,
            Boundary::RepeatImage => Some(offset % extent),
            Boundary::MirrorImage => Some(mirrored(offset, extent, 1)),
            Boundary::MirrorInterior => Some(mirrored(offset, extent, 0)),
        }
    }
}

/// Reflects an offset until it is inside. `doubled` is 1 if the edge appears twice, or else 0.
fn mirrored(offset: Expr, extent: Expr, doubled: i32) -> Expr {
    let turn = 2 * &extent + (doubled - 2);
    let phase = &offset % max(&turn + doubled, 1);
    let inside = min(&phase, &turn - &phase);
    // The first reflection in each edge bounds all the later ones. That changes no value, but
    // without it bounds inference finds that every point needs the whole extent.
    let greatest = max(&offset, -doubled - max(&offset, -extent));
    let least = min(&offset, turn - max(&offset, 0));
    max(min(inside, greatest), least)
}

fn bounded(region: impl Region) -> Vec<Option<(Expr, Expr)>> {
    region.into_pairs().into_iter().map(Some).collect()
}

macro_rules! conditions {
    ($($whole:ident $within:ident $kind:ident;)*) => {$(
        #[doc = concat!("[`Boundary::", stringify!($kind), "`] around the whole of an image.")]
        #[track_caller]
        pub fn $whole(image: &ImageParam) -> Func {
            $within(image, image.region())
        }

        #[doc = concat!("[`Boundary::", stringify!($kind), "`] around a region of the first dimensions.")]
        #[track_caller]
        pub fn $within(source: impl Into<Source>, region: impl Region) -> Func {
            Boundary::$kind.apply(source, &bounded(region))
        }
    )*};
}

conditions! {
    repeat_edge repeat_edge_within RepeatEdge;
    repeat_image repeat_image_within RepeatImage;
    mirror_image mirror_image_within MirrorImage;
    mirror_interior mirror_interior_within MirrorInterior;
}

/// [`Boundary::ConstantExterior`] around the whole of an image.
#[track_caller]
pub fn constant_exterior(image: &ImageParam, value: impl List<Expr>) -> Func {
    constant_exterior_within(image, value, image.region())
}

/// [`Boundary::ConstantExterior`] around a region of the first dimensions.
#[track_caller]
pub fn constant_exterior_within(
    source: impl Into<Source>,
    value: impl List<Expr>,
    region: impl Region,
) -> Func {
    Boundary::ConstantExterior(value.into_vec()).apply(source, &bounded(region))
}
