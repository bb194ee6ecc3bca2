mod environment;
mod kernels;
mod targets;
