# A stack goes from one wheel's copy of a library into another's.
#
# library: libcodec-0a1b2c3d.so from codec.c
# library: libcodec-9f8e7d6c.so from codec.c
# signal: SIGSEGV
# cause: library-clash
# brief: libcodec-9f8e7d6c.so called into another copy of itself, *libcodec-0a1b2c3d.so
import ctypes

r"""--- codec.c
static int table, *tables;

int codec_step(void) { return *tables; }
int codec_run(int (*step)(void)) { tables = &table; return step() + 1; }
---"""

one, other = ctypes.CDLL("./libcodec-0a1b2c3d.so"), ctypes.CDLL("./libcodec-9f8e7d6c.so")
other.codec_run(one.codec_step)
