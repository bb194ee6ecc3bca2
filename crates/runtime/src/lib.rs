//! Buffers, threads and scratch memory for oxyhalide kernels.
