# Py_FatalError with a message that was made at run time.
#
# runtime: python3.12 /usr/bin/python3
# signal: SIGABRT
# cause: fatal-error
# json: /signal/message = rank 3 lost its peer
import ctypes

ctypes.pythonapi.Py_FatalError(b"rank %d lost its peer" % 3)
