//! The inputs of a function that is compiled ahead of time.

use crate::{ImageParam, Param, Type};

/// A parameter or an image. A list of them gives the order of a compiled function's inputs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Argument {
    /// A scalar.
    Param(Param),
    /// A buffer.
    Image(ImageParam),
}

impl Argument {
    /// The name that it was declared with.
    pub fn name(&self) -> &str {
        match self {
            Argument::Param(param) => param.name(),
            Argument::Image(image) => image.name(),
        }
    }

    /// The type of the scalar, or of the buffer's elements.
    pub fn ty(&self) -> Type {
        match self {
            Argument::Param(param) => param.ty(),
            Argument::Image(image) => image.ty(),
        }
    }
}

macro_rules! conversions {
    ($($variant:ident $ty:ty),*) => {$(
        impl From<$ty> for Argument {
            fn from(input: $ty) -> Argument {
                Argument::$variant(input)
            }
        }

        impl From<&$ty> for Argument {
            fn from(input: &$ty) -> Argument {
                Argument::$variant(input.clone())
            }
        }
    )*};
}

conversions!(Param Param, Image ImageParam);

impl From<&Argument> for Argument {
    fn from(argument: &Argument) -> Argument {
        argument.clone()
    }
}
