// A program with Python inside: embed CODE.
#include <Python.h>

static PyObject *host_crash(PyObject *module, PyObject *unused) { return *(PyObject *volatile *)unused; }

static PyMethodDef functions[] = {{"crash", host_crash, METH_NOARGS}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "host", NULL, -1, functions};

static PyObject *init_host(void) { return PyModule_Create(&definition); }

static int run_script(const char *code) { return PyRun_SimpleString(code); }

int main(int count, char **arguments) {
    PyImport_AppendInittab("host", init_host);
    Py_Initialize();
    return run_script(arguments[1]);
}
