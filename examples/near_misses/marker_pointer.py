# A made-up address that fits in 32 bits was never a whole pointer.
#
# signal: SIGSEGV
# cause: wild-pointer
# no-finding: truncated-pointer missing-gil dead-callback
# brief: called from <module> (*marker_pointer.py
import ctypes

ctypes.string_at(0xDEADBEEF)
