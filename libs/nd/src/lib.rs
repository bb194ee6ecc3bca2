//! N-dimensional arrays whose operations are fused into compiled kernels. Start at [`Array`].
//!
//! [`MatMul`] and [`ConvLayer`] are separate kernels, and also examples of the language. Their `new`
//! defines the algorithm, and their public fields are its inputs and output. `schedule` makes one
//! fast on a target; call it once, or write your own. Their buffers start at coordinate 0, and list
//! dimensions innermost first, which is the reverse of an array's axes.
#![warn(missing_docs)]

mod arrays;
mod conv_layer;
mod matmul;

pub use arrays::*;
pub use conv_layer::ConvLayer;
pub use matmul::MatMul;

/// Runs the code in the manual as a test.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/nd.md")]
struct Manual;
