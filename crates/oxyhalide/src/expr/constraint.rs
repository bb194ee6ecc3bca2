//! Expressions that a parameter or an image keeps about itself.

use super::{Expr, Kind, Uses};
use crate::{Error, ErrorKind, Result};

/// Holds older parameters and images strongly and the rest weakly, so that none owns itself.
#[derive(Clone)]
pub(crate) struct Constraint(Expr);

impl Constraint {
    pub fn new(value: &Expr, owner: u64) -> Constraint {
        Constraint(value.rewrite(Uses::ARGUMENT, |expr| {
            let weak = match expr.kind() {
                Kind::Param(param) if param.id() >= owner => Kind::WeakParam(param.downgrade()),
                Kind::Shape(image, dim, field) if image.id() >= owner => {
                    Kind::WeakShape(image.downgrade(), *dim, *field)
                }
                _ => return None,
            };
            Some(expr.with_kind(weak, Vec::new()))
        }))
    }

    pub fn get(&self) -> Result<Expr> {
        let mut lost = None;
        let value = self.0.rewrite(Uses::DETACHED, |expr| {
            let strong = match expr.kind() {
                Kind::WeakParam(param) => param.upgrade().map(Kind::Param),
                Kind::WeakShape(image, dim, field) => {
                    image.upgrade().map(|image| Kind::Shape(image, *dim, *field))
                }
                _ => return None,
            };
            if strong.is_none() {
                lost = Some(expr.location().clone());
            }
            Some(expr.with_kind(strong?, Vec::new()))
        });
        let Some(at) = lost else { return Ok(value) };
        let message = "a constraint uses this parameter or image, which has since been dropped";
        Err(Error::new(ErrorKind::Definition, message).help("keep it until compiling").at(at))
    }
}
