"""Python with PyTorch and a 2 GiB heap. With an argument it crashes somewhere else."""

import ctypes
import os
import sys
import time

import torch

heap = [torch.ones(16 << 20) for _ in range(32)]


def apply(operation):
    unmapped = torch.frombuffer((ctypes.c_float * 1024).from_address(0x1000), dtype=torch.float32)
    os.write(1, b"fault=%d\n" % time.time_ns())
    return operation(unmapped)


apply(torch.neg if sys.argv[1:] else torch.sum)
