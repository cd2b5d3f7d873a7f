"""Crashes in the main thread while three others wait."""

import ctypes
import threading

started = threading.Barrier(4)


def wait_for_ever():
    started.wait()
    threading.Event().wait()


def read_null():
    ctypes.string_at(0)


for _ in range(3):
    threading.Thread(target=wait_for_ever, daemon=True).start()
started.wait()
read_null()
