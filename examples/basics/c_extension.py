# A C extension uses the result of a failed look-up, with faulthandler installed after the agent.
#
# runtime: python3.12 /usr/bin/python3
# flags: -X faulthandler
# extension: shapes from shapes.c
# signal: SIGSEGV SEGV_MAPERR
# top: area in shapes.so at shape->width * shape->height
# next: shapes_area in shapes.so at area(find_shape(name))
# frame: python total_area at total += shapes.area(name)
# value: name = 'circle'
# value: total = 16
# frame: python <module> at print(total_area(
import shapes

r"""--- shapes.c
#include <Python.h>

struct shape {
    const char *name;
    long width, height;
};

static const struct shape square = {"square", 4, 4};

static const struct shape *find_shape(const char *name) {
    return strcmp(name, square.name) == 0 ? &square : NULL;
}

static long area(const struct shape *shape) {
    return shape->width * shape->height;
}

static PyObject *shapes_area(PyObject *module, PyObject *argument) {
    const char *name = PyUnicode_AsUTF8(argument);
    return name ? PyLong_FromLong(area(find_shape(name))) : NULL;
}

static PyMethodDef methods[] = {{"area", shapes_area, METH_O}, {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "shapes", NULL, 0, methods};

PyMODINIT_FUNC PyInit_shapes(void) {
    return PyModuleDef_Init(&definition);
}
---"""


def total_area(names):
    total = 0
    for name in names:
        total += shapes.area(name)
    return total


print(total_area(["square", "circle"]))
