# A callback that is alive crashes in its own Python code.
#
# signal: SIGSEGV
# cause: null-pointer
# no-finding: dead-callback missing-gil
import ctypes


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def compare(one, other):
    return len(ctypes.string_at(0))


ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, compare)
