//! Array kernels written with oxyhalide.
