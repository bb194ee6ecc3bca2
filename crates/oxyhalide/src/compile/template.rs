//! The words for each way in which generated code can fail, with holes for what only a run knows.

use crate::export::Exported;
use crate::{Error, ErrorKind, Expr, Location, Type};
use oxyhalide_ir::{FuncId, Source};
use oxyhalide_lower::limits::MAX_FACTOR;
use oxyhalide_lower::{Check, ShapeField};

#[derive(Clone, Debug)]
pub(crate) enum Piece {
    Text(String),
    /// One of the values that the code reports.
    Value(usize, Type),
    /// Such a float with six decimals, as C's `%f` prints it.
    Fixed(usize, Type),
    /// One more than such an `i64`: the end of a range.
    End(usize),
    /// The value of one of the program's parameters.
    Param(usize, Type),
}

#[derive(Clone, Debug)]
pub(crate) struct Template {
    pub kind: ErrorKind,
    /// `None` blames the call.
    pub at: Option<Location>,
    pub message: Vec<Piece>,
    pub help: Vec<Piece>,
}

/// Each part is a format string, or a hole in brackets.
macro_rules! pieces {
    (@ [$hole:expr]) => { $hole };
    (@ $text:literal) => { Piece::Text(format!($text)) };
    ($($part:tt)*) => { vec![$(pieces!(@ $part)),*] };
}

impl Template {
    pub fn of(check: Check, exported: &Exported) -> Template {
        use ErrorKind::{Allocation, Argument, Bounds, Schedule};
        let program = &exported.program;
        let [first, second, third] = [0, 1, 2].map(|index| move || Piece::Value(index, Type::I64));
        let func = |id: FuncId| (&program.func(id).name, Some(program.func(id).at));
        let dim = |id: FuncId, dim: usize| {
            let (func, at) = (program.func(id), exported.schedule.func(id).dims[dim].at);
            (&func.name, program.ir.var_name(func.vars[dim]), Some(at))
        };
        let (kind, at, message, help) = match check {
            Check::ParamRange { param: index } => {
                let param = &exported.params[index];
                let limits = [("at least", param.min_value()), ("at most", param.max_value())];
                let limits = limits.map(|(words, limit)| Some(format!("{words} {}", limit?)));
                let limits = limits.into_iter().flatten().collect::<Vec<_>>().join(" and ");
                let (name, value) = (param.name(), Piece::Param(index, param.ty()));
                let message = pieces!("`{name}` is " [value] ", but must be {limits}");
                let help = pieces!("pass a value in that range, or widen it with `set_range`");
                (Argument, None, message, help)
            }
            Check::Shape { image, dim, field } => {
                let name = program.images().nth(image).map_or("", |image| &image.name);
                let field = match field {
                    ShapeField::Min => "min",
                    ShapeField::Extent => "extent",
                    ShapeField::Stride => "stride",
                };
                let message = pieces!("dimension {dim} of `{name}` must have the {field} "
                    [second()] ", but has " [first()]);
                let help = pieces!("pass a buffer of that shape, or loosen the constraint");
                (Argument, None, message, help)
            }
            Check::CoordinateOverflow { func: id } => {
                let (name, at) = func(id);
                let message = pieces!("a coordinate in `{name}` would reach " [first()]
                    ", which does not fit an i32");
                (Bounds, at, message, pieces!("compute a smaller region, or one nearer to 0"))
            }
            Check::BoundTooSmall { func, dim: index } => {
                let (name, var, at) = dim(func, index);
                let message = pieces!("`{name}` is needed for `{var}` in " [first()] ".."
                    [Piece::End(1)] ", but is bounded to " [third()] ".." [Piece::End(3)]);
                (Bounds, at, message, pieces!("widen the bound, or remove it"))
            }
            Check::StorageTooSmall { func, dim: index } => {
                let (name, var, at) = dim(func, index);
                let message = pieces!("`{name}` needs storage for " [first()]
                    " values of `{var}`, but is bounded to " [second()]);
                (Bounds, at, message, pieces!("pass at least " [first()] " to `bound_storage`"))
            }
            Check::FoldTooSmall { func, dim: index } => {
                let (name, var, at) = dim(func, index);
                let message = pieces!("`{name}` needs " [first()]
                    " values of `{var}` at once, but is folded to " [second()]);
                (Schedule, at, message, pieces!("pass at least " [first()] " to `fold_storage`"))
            }
            Check::BadFactor { func: id, at } => {
                let name = func(id).0;
                let message =
                    pieces!("a factor or an alignment in the schedule of `{name}` is "[first()]);
                (Schedule, Some(at), message, pieces!("keep it between 1 and {MAX_FACTOR}"))
            }
            Check::Allocation { source } => {
                let name = program.source_name(source);
                let at = if let Source::Func(id) = source { func(id).1 } else { None };
                let message = pieces!("cannot allocate " [first()] " bytes for `{name}`");
                let help = pieces!(
                    "compute it at an inner loop of its reader, or clamp the coordinates that read it"
                );
                (Allocation, at, message, help)
            }
        };
        Template { kind, at: at.map(|at| exported.location(at).clone()), message, help }
    }

    #[track_caller]
    pub fn error(&self, values: &[u64], params: &[u64]) -> Error {
        let error = Error::new(self.kind, fill(&self.message, values, params));
        let error =
            if self.help.is_empty() { error } else { error.help(fill(&self.help, values, params)) };
        match &self.at {
            Some(at) => error.at(at.clone()),
            None => error,
        }
    }
}

pub(crate) fn fill(pieces: &[Piece], values: &[u64], params: &[u64]) -> String {
    let show = |ty, bits: u64| match ty {
        Type::Handle => format!("{bits:#x}"),
        _ => Expr::from_bits(ty, bits).to_string(),
    };
    let piece = |piece: &Piece| match *piece {
        Piece::Text(ref text) => text.clone(),
        Piece::Value(index, ty) => show(ty, values[index]),
        Piece::Fixed(index, ty) => {
            let value = Expr::from_bits(ty, values[index]).as_float().unwrap_or_default();
            format!("{value:.6}").to_lowercase()
        }
        Piece::End(index) => (values[index] as i64).saturating_add(1).to_string(),
        Piece::Param(index, ty) => show(ty, params[index]),
    };
    pieces.iter().map(piece).collect()
}
