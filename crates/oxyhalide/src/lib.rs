//! A compiler for image and array kernels with separate schedules.

#[doc(hidden)]
pub mod evaluator;
