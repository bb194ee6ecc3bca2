mod buffers;
