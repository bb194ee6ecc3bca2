//! Tests of arrays. The Python package also compares each operation with NumPy's.

mod composed;
mod defects;
mod devices;
mod elementwise;
mod gradients;
mod indexing;
mod laziness;
mod products;
mod reductions;
mod support;
