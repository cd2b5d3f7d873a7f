# A callback takes the GIL and returns early without giving it back, so its caller cannot take it again.
#
# hangs: yes
# runtime: python3.8 python3.12
# extension: notify from notify.c
# cause: deadlock
# brief: Next: native code has taken the GIL for that thread and not given it back
# no-brief: Py_BEGIN_ALLOW_THREADS
r"""--- notify.c
#include <Python.h>
static void on_message(int is_wanted) {
    PyGILState_STATE state = PyGILState_Ensure();
    if (is_wanted) PyGILState_Release(state);
}
static PyObject *pump(PyObject *module, PyObject *unused) {
    Py_BEGIN_ALLOW_THREADS
    on_message(0);
    Py_END_ALLOW_THREADS
    Py_RETURN_NONE;
}
static PyMethodDef methods[] = {{"pump", pump, METH_NOARGS, NULL}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "notify", NULL, -1, methods};
PyMODINIT_FUNC PyInit_notify(void) { return PyModule_Create(&module); }
---"""

import threading
import time

import notify


def tick():
    while True:
        time.sleep(0.01)


threading.Thread(target=tick, daemon=True).start()
print("ready", flush=True)
notify.pump()
