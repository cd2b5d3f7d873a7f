"""Python with numpy and 16 threads. With an argument it crashes somewhere else."""

import os
import sys
import threading
import time

import numpy as np

never = threading.Event()
for _ in range(15):
    threading.Thread(target=never.wait, daemon=True).start()


def apply(operation):
    column = np.lib.stride_tricks.as_strided(np.ones(8), shape=(64,), strides=(1 << 40,))
    os.write(1, b"fault=%d\n" % time.time_ns())
    return operation(column)


apply(np.copy if sys.argv[1:] else np.add.reduce)
