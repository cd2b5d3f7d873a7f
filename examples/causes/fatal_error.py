# An extension calls Py_FatalError, in a Python with symbols and in a stripped one.
#
# runtime: python3.12 python3.8 python3.14 /usr/bin/python3
# extension: pool from pool.c -O2
# signal: SIGABRT
# cause: fatal-error
# json: /signal/message = *the pool was closed twice
import pool

r"""--- pool.c
#include <Python.h>

static PyObject *close_pool(PyObject *self, PyObject *unused) {
    Py_FatalError("the pool was closed twice");
}

static PyMethodDef methods[] = {{"close", close_pool, METH_NOARGS}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "pool", NULL, 0, methods};

PyMODINIT_FUNC PyInit_pool(void) {
    return PyModuleDef_Init(&definition);
}
---"""

pool.close()
