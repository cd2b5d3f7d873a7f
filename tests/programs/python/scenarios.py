"""scenarios.py NAME [ARGUMENT] crashes in the way of the function with that name."""

import ctypes
import faulthandler
import importlib
import os
import sys
import threading

from support import Callback, native, native_with_gil, park, watch

WORD = ctypes.sizeof(ctypes.c_void_p)
native.overwrite_and_crash.argtypes = [ctypes.c_void_p, ctypes.c_void_p]


def calls():
    threading.current_thread().name = "renamed"
    # Asking for `__dict__` changes how an object keeps its attributes.
    vars(park("loader", "wächter")[1])
    importlib.import_module("nested")


def forked():
    """The child's main thread is not the parent's, and threads that it starts reuse the stacks of lost ones."""

    def fork():
        if os.fork() == 0:
            park("new")
            native.crash()
        os.wait()
        os._exit(0)

    park("lost")
    threading.Thread(target=fork, name="forker").start()


def forked_in_c():
    park("lost")
    native.fork_and_crash_in_worker()


def finalizing():
    class Resource:
        def __del__(self, crash=native_with_gil.crash):
            crash()

    sys.modules["support"].resource = Resource()


def thrown():
    """An exception thrown into a delegating generator links its frame without a call to the interpreter."""

    def inner():
        try:
            yield
        finally:
            native.call_back(Callback(lambda: native.crash()))

    def outer():
        yield from inner()

    generator = outer()
    next(generator)
    native.call_back(Callback(lambda: generator.throw(ValueError())))


def subinterpreter():
    code = "import os\ndef inside():\n    os.abort()\ninside()"
    try:
        import _interpreters as interpreters

        interpreter = interpreters.create("legacy")
    except ImportError:
        import _testcapi

        _testcapi.run_in_subinterp(code)
    interpreters.run_string(interpreter, code)


def borrowed_subinterpreter():
    import _xxsubinterpreters as interpreters

    arguments = interpreters.create(), "import posix\nposix.abort()"
    thread = threading.Thread(target=lambda: interpreters.run_string(*arguments))
    thread.start()
    thread.join()


def recursion(depth):
    def descend(left):
        return descend(left - 1) if left else native.crash()

    sys.setrecursionlimit(10**6)
    descend(int(depth))


def overflow():
    def descend():
        return native.call_back(callback)

    callback = Callback(descend)
    sys.setrecursionlimit(10**6)
    threading.stack_size(256 << 10)
    threading.Thread(target=descend).start()


def frame_address(frame):
    """From 3.11 a frame object only points to the real frame, in its second field."""
    if sys.version_info < (3, 11):
        return id(frame)
    return ctypes.c_size_t.from_address(id(frame) + object.__basicsize__ + WORD).value


def damaged(how):
    def middle():
        inner(sys._getframe())

    def inner(caller):
        own, link = frame_address(sys._getframe()), frame_address(caller)
        words = (ctypes.c_size_t * 9).from_address(link)
        to_outer = link + WORD * list(words).index(frame_address(caller.f_back))
        type_of_code = id(caller.f_back.f_code) + object.__basicsize__ - WORD
        damage = {"loop": (to_outer, own), "wild": (to_outer, 2**64 - 8), "type": (type_of_code, id(dict))}
        native.overwrite_and_crash(*damage[how])

    faulthandler.disable()
    middle()


def damaged_runtime():
    faulthandler.disable()
    native.overwrite_and_crash(ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, "_PyRuntime")), 1)


def edited():
    text = "def work(crash):\n    total = 1\n    crash()\n    return total\n"
    with open("job.py", "w") as file:
        file.write(text)
    sys.path.insert(0, os.getcwd())
    import job

    with open("job.py", "w") as file:
        file.write("import os\n" + text)
    job.work(native.crash)


def worker():
    park("idle")
    native.crash_in_worker()


def deaf():
    """A thread that blocks every signal cannot be asked for its registers."""
    ctypes.c_long.in_dll(native, "blocked_when_parked").value = -1
    park("deaf")
    native.crash()


def inside_interpreter():
    ctypes.pythonapi.PyObject_Repr(ctypes.c_void_p(8))


watch()
globals()[sys.argv[1]](*sys.argv[2:])
