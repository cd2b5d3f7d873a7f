# Two packages each bundle a codec. The first is loaded globally, so the second's calls go to the wrong version.
#
# library: libimages.so from codec.c -DVERSION=1
# library: libvideo.so from codec.c -DVERSION=2
# signal: SIGSEGV
# cause: library-clash
# finding: null-pointer
# brief: libvideo.so uses `codec_open` from *libimages.so, not its own
import ctypes

r"""--- codec.c
static int table[4];
static struct Codec { int *tables[2]; } codec;

struct Codec *codec_open(void) {
    codec.tables[VERSION - 1] = table;
    return &codec;
}

int decode(void) { return *codec_open()->tables[VERSION - 1]; }
---"""

ctypes.CDLL("./libimages.so", ctypes.RTLD_GLOBAL).decode()
ctypes.CDLL("./libvideo.so").decode()
