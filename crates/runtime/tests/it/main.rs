mod buffers;
mod calls;
mod imports;
