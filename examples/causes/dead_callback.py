# C code keeps a callback of which Python has dropped the last reference.
#
# runtime: python3.12 /usr/bin/python3
# library: libevents.so from events.c
# signal: SIG*
# ends: SIGSEGV SIGABRT SIGILL
# cause: dead-callback
# brief: fire * called a callback that has probably been garbage-collected
import ctypes
import gc

r"""--- events.c
static int (*listener)(int);

void subscribe(int (*callback)(int)) { listener = callback; }
int fire(void) { return listener(1) + 1; }
---"""

events = ctypes.CDLL("./libevents.so")
events.subscribe(ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(lambda event: event))
gc.collect()
batches = [b"\xff" * size for size in range(16, 400) for _ in range(20)]
events.fire()
