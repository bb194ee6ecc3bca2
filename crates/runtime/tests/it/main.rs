mod buffers;
mod calls;
