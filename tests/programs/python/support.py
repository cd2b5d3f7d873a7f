"""What the scenarios share. faulthandler writes its own account of each crash to the file `oracle`."""

import ctypes
import faulthandler
import os
import threading
import time

native = ctypes.CDLL(os.environ["HELPER"])
native_with_gil = ctypes.PyDLL(os.environ["HELPER"])
Callback = ctypes.CFUNCTYPE(ctypes.c_int)


def watch():
    faulthandler.enable(os.open("oracle", os.O_WRONLY | os.O_CREAT))


def wait_for_ever(label):
    native.park()


def park(*names):
    parked = ctypes.c_int.in_dll(native, "parked")
    wanted = parked.value + len(names)
    threads = [threading.Thread(target=wait_for_ever, args=(name,), name=name, daemon=True) for name in names]
    for thread in threads:
        thread.start()
    while parked.value < wanted:
        time.sleep(0.001)
    return threads
