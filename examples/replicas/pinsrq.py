# A library built for SSE4.1 meets a CPU without it, while it fills a table under pthread_once.
#
# runtime: python3.12
# library: site-packages/columnar/libcolumnar.so from registry.cpp -O2 -msse4.1 -fno-semantic-interposition
# env: PYTHONPATH=site-packages
# cpu: qemu64
# signal: SIGILL
# instruction: pinsrq*
# cause: missing-cpu-feature
# brief: needs SSE4.1, which this CPU lacks
# brief: Next: replace columnar with a build for x86-64,
# json: /blame/package/version = 9.0.0
# top: _mm_insert_epi64 inlined
# next: columnar::Range::assign inlined at _mm_insert_epi64(
# next: columnar::Registry::create in libcolumnar.so at limits.assign(
# frame: __pthread_once_slow in libc.so.6
# glibc-old frame: *pthread_once* in libc.so.6
# glibc-new frame: *pthread_once* in libc.so.6
# frame: std::call_once<* inlined
# frame: columnar_default_limit in libcolumnar.so at std::call_once(
# frame: python default_limit at _library.columnar_default_limit()
# next: python <module> at print(columnar.default_limit())
import columnar

r"""--- registry.cpp
#include <mutex>
#include <smmintrin.h>

namespace columnar {

struct Range {
    __m128i bounds;

    void assign(long low, long high) {
        bounds = _mm_insert_epi64(_mm_cvtsi64_si128(low), high, 1);
    }
};

struct Registry {
    Range limits;
    long ready;

    void create(long low, long high);
};

// With -fno-semantic-interposition, gcc calls this through a second symbol, `create.localalias`.
__attribute__((noipa)) void Registry::create(long low, long high) {
    limits.assign(low, high);
}

static Registry registry;
static std::once_flag created;

} // namespace columnar

extern "C" long columnar_default_limit() {
    std::call_once(columnar::created, [] {
        columnar::registry.create(1, 4096);
        columnar::registry.ready = 1;
    });
    return _mm_cvtsi128_si64(columnar::registry.limits.bounds);
}
--- site-packages/columnar/__init__.py
import ctypes
import os

_library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libcolumnar.so"))


def default_limit():
    return _library.columnar_default_limit()
--- site-packages/columnar-9.0.0.dist-info/METADATA
Metadata-Version: 2.1
Name: columnar
Version: 9.0.0
--- site-packages/columnar-9.0.0.dist-info/INSTALLER
pip
--- site-packages/columnar-9.0.0.dist-info/RECORD
columnar/__init__.py,,
columnar/libcolumnar.so,,
---"""

print(columnar.default_limit())
