# The C API gets a null pointer from code that does hold the GIL.
#
# runtime: python3.12
# extension: results from results.c
# signal: SIGSEGV
# cause: null-pointer
# no-finding: missing-gil dead-callback
import ctypes

r"""--- results.c
#include <Python.h>

int add_result(void) {
    return PyList_Append(NULL, Py_None);
}
---"""

ctypes.PyDLL("./results.so").add_result()
