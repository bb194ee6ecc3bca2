//! Array kernels written with oxyhalide. Each file is also an example of the language.
//!
//! `new` defines a kernel's algorithm, and the public fields are its inputs and output. `schedule`
//! makes it fast on a target; call it once, or write your own.
//!
//! Arrays start at coordinate 0. Their dimensions are listed innermost first, which is the reverse
//! of NumPy's axes.
#![warn(missing_docs)]

mod conv_layer;
mod matmul;

pub use conv_layer::ConvLayer;
pub use matmul::MatMul;
