//! What a traced pipeline reports.

use crate::{Element, Expr, Type};
use std::fmt;

/// What a [`TraceEvent`] says has happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TraceKind {
    /// The values at the `points` were read.
    Load,
    /// The values at the `points` were written.
    Store,
    /// Storage for the `region` starts.
    BeginRealization,
    /// That storage ends, and its values with it.
    EndRealization,
    /// The `region` is about to be computed.
    Produce,
    /// It has been.
    EndProduce,
    /// The readers of the `region` that was just computed start.
    Consume,
    /// The last of them has finished.
    EndConsume,
    /// An iteration of a parallel loop starts, or one of several functions that `async_` lets run
    /// together. Its number, from 0, is the only coordinate in `points`.
    BeginTask,
    /// It ends.
    EndTask,
    /// A call starts. The function is the first output.
    BeginPipeline,
    /// It ends, without an error.
    EndPipeline,
    /// The function has this `tag`.
    Tag,
}

/// One step of a traced pipeline. It prints as Halide prints it.
///
/// The fields that its [`TraceKind`] does not mention are empty.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TraceEvent {
    /// What happened.
    pub kind: TraceKind,
    /// The function or image. Where several have one name, the later ones end in `$1`, `$2` and so
    /// on.
    pub name: String,
    /// Which element of the function's tuple was read or written.
    pub element: usize,
    /// The type of that element.
    pub ty: Type,
    /// The coordinates of one point, or of each active lane of a vector.
    pub points: Vec<Vec<i32>>,
    /// The bits of the value at each point. See [`TraceEvent::value`].
    pub bits: Vec<u64>,
    /// The min and extent of each dimension.
    pub region: Vec<(i32, i32)>,
    /// For each dimension of the region, how many of its coordinates the storage holds at once.
    /// That is less than the extent where the storage is folded.
    pub window: Vec<i32>,
    /// What [`Func::add_trace_tag`](crate::Func::add_trace_tag) was given.
    pub tag: String,
    /// The thread on which it happened, as a number that no other in the process has.
    pub thread: usize,
}

impl TraceEvent {
    /// The value at `points[lane]`, if there is one and it has type `T`.
    pub fn value<T: Element>(&self, lane: usize) -> Option<T> {
        self.bits.get(lane).filter(|_| self.ty == T::TYPE).map(|&bits| T::from_raw(bits))
    }

    fn show_value(&self, bits: u64) -> String {
        let value = Expr::from_bits(self.ty, bits);
        match self.ty {
            Type::Handle => format!("{bits:#x}"),
            ty if ty.is_float() => format!("{:.6}", value.as_float().unwrap_or(0.0)).to_lowercase(),
            _ => value.as_int().unwrap_or(bits.into()).to_string(),
        }
    }
}

/// One lane as it is, and several in angle brackets.
fn lanes(each: impl Iterator<Item = String>) -> String {
    let each: Vec<String> = each.collect();
    if each.len() == 1 { each.concat() } else { format!("<{}>", each.join(", ")) }
}

impl fmt::Display for TraceEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = match self.kind {
            TraceKind::Load => "Load",
            TraceKind::Store => "Store",
            TraceKind::BeginRealization => "Begin realization",
            TraceKind::EndRealization => "End realization",
            TraceKind::Produce => "Produce",
            TraceKind::EndProduce => "End produce",
            TraceKind::Consume => "Consume",
            TraceKind::EndConsume => "End consume",
            TraceKind::BeginTask => "Begin task",
            TraceKind::EndTask => "End task",
            TraceKind::BeginPipeline => "Begin pipeline",
            TraceKind::EndPipeline => "End pipeline",
            TraceKind::Tag => "Tag",
        };
        let dims = 0..self.points.first().map_or(0, Vec::len);
        let along = |dim| self.points.iter().filter_map(move |point| point.get(dim));
        let coordinates = dims.map(|dim: usize| lanes(along(dim).map(i32::to_string)));
        let region = self.region.iter().map(|(min, extent)| format!("{min}, {extent}"));
        let place = coordinates.chain(region).collect::<Vec<_>>().join(", ");
        write!(f, "{words} {}.{}({place})", self.name, self.element)?;
        match self.kind {
            TraceKind::Load | TraceKind::Store => {
                write!(f, " = {}", lanes(self.bits.iter().map(|&bits| self.show_value(bits))))
            }
            TraceKind::Tag => write!(f, " tag = \"{}\"", self.tag),
            _ => Ok(()),
        }
    }
}
