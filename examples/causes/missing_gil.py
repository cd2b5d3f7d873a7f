# A library that uses the C API is loaded with CDLL, which releases the GIL around each call.
#
# runtime: python3.12 python3.14
# extension: results from results.c
# signal: SIGSEGV
# cause: missing-gil
# brief: make_result * called `Py*` without holding the GIL
import ctypes

r"""--- results.c
#include <Python.h>

PyObject *make_result(void) {
    return PyList_New(4);
}
---"""

ctypes.CDLL("./results.so").make_result()
