//! The functions that build expressions.

mod casts;
mod choice;
mod effects;
mod floats;
mod integers;
pub(crate) mod random;

pub use casts::*;
pub use choice::*;
pub use effects::*;
pub use floats::*;
pub use integers::*;
pub use random::{random_float, random_int, random_uint};

/// Defines functions of expressions. Each body runs at the caller's location, on operands that
/// carry no error, and gives a `Result`.
macro_rules! operations {
    ($($(#[$doc:meta])* fn $name:ident($($arg:ident),*) $body:block)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name($($arg: impl Into<$crate::Expr>),*) -> $crate::Expr {
            $crate::Expr::build([$($arg.into()),*], |[$($arg),*]| $body)
        }
    )*};
}
use operations;
