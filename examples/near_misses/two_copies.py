# Two copies of a library are loaded and keep to themselves. One of them gets a null pointer.
#
# library: libcodec-0a1b2c3d.so from codec.c
# library: libcodec-9f8e7d6c.so from codec.c
# signal: SIGSEGV
# cause: null-pointer
# no-finding: library-clash missing-gil thread-race
import ctypes

r"""--- codec.c
int codec_read(int *input) { return *input; }
int decode(int *input) { return codec_read(input) + 1; }
---"""

one, other = ctypes.CDLL("./libcodec-0a1b2c3d.so"), ctypes.CDLL("./libcodec-9f8e7d6c.so")
one.decode(ctypes.byref(ctypes.c_int()))
other.decode(None)
