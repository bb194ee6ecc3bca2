//! Expressions that print, check, or steer a cache.

use crate::error::refuse;
use crate::expr::{Kind, typing};
use crate::host::{Host, Message};
use crate::{Expr, List, Location, Result, Type};
use std::sync::Arc;

/// Text whose each `{}` is replaced by one of the values, as the pipeline runs.
pub(crate) fn message(text: &str, values: &[Expr]) -> Result<Arc<Message>> {
    let types = values.iter().map(|value| Ok(value.clone().checked()?.ty()));
    let message = Message::new(text, types.collect::<Result<_>>()?, Location::caller());
    if message.holes() != values.len() {
        refuse!(Rank, "{text:?} has {} for {}", crate::error::count(message.holes(), "place"),
            crate::error::count(values.len(), "value");
            "write `{{}}` once for each value, and `{{{{` or `}}}}` for a brace");
    }
    Ok(Arc::new(message))
}

/// A call of the host for its effect, made only where `when` holds.
pub(crate) fn effect(host: Host, when: Expr, values: Vec<Expr>) -> Expr {
    Expr::node(Kind::Host(host), Type::I32, [vec![when], values].concat())
}

/// `value`, once `condition` is found to hold. Where it does not, the run fails with `text`, each
/// `{}` in it replaced by one of `details`.
#[track_caller]
pub fn require(
    condition: impl Into<Expr>,
    value: impl Into<Expr>,
    text: &str,
    details: impl List<Expr>,
) -> Expr {
    Expr::build([condition.into(), value.into()], |[condition, value]| {
        let condition = typing::exactly("the condition of `require`", Type::Bool, condition)?;
        let details = details.into_vec();
        let check = effect(Host::Require(message(text, &details)?), !condition, details);
        Ok(Expr::node(Kind::After, value.ty(), [check, value]))
    })
}

/// The first of `values`. Wherever it is computed it also prints a line: `text`, each `{}` in it
/// replaced by one of `values`. `{:.6}` gives a float six decimals. How often and in what order
/// lines are printed depends on the schedule.
#[track_caller]
pub fn print(text: &str, values: impl List<Expr>) -> Expr {
    print_when(true, text, values)
}

/// As [`print()`], but prints only where `condition` holds.
#[track_caller]
pub fn print_when(condition: impl Into<Expr>, text: &str, values: impl List<Expr>) -> Expr {
    Expr::build([condition.into()], |[condition]| {
        let condition = typing::exactly("the condition of `print_when`", Type::Bool, condition)?;
        let values = values.into_vec();
        let line = message(text, &values)?;
        let Some(first) = values.first().cloned() else {
            refuse!(Rank, "`print` has no value to return"; "give it at least one");
        };
        let printed = effect(Host::Print(line), condition, values);
        Ok(Expr::node(Kind::After, first.ty(), [printed, first]))
    })
}

/// `value`, for which a memoized function's cache key holds `key` instead of the parameters, images
/// and extern calls that `value` uses. The cache is then only as right as the key is.
#[track_caller]
pub fn memoize_tag(value: impl Into<Expr>, key: impl List<Expr>) -> Expr {
    Expr::build([value.into()], |[value]| {
        let mut args = vec![value];
        for part in key.into_vec() {
            args.push(typing::uniform("the key of `memoize_tag`", part)?);
        }
        Ok(Expr::node(Kind::MemoizeTag, args[0].ty(), args))
    })
}
