//! N-dimensional arrays whose operations are fused into compiled kernels. Start at [`Array`].
#![warn(missing_docs)]

mod arrays;
mod conv_layer;
mod matmul;

pub use arrays::*;
// Not stable: two pipelines of `oxy run`, which are also examples of the language.
#[doc(hidden)]
pub use conv_layer::ConvLayer;
#[doc(hidden)]
pub use matmul::MatMul;

/// Runs the code in the manual as a test.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/nd.md")]
struct Manual;
