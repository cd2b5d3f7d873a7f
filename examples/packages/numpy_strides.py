# numpy sums a view whose strides lead far outside its array.
#
# runtime: science pip-numpy
# signal: SIGSEGV
# top: * in _multiarray_umath*
# frame: python column_total at return np.add.reduce(column)
# value: table = <numpy.ndarray shape=(64, 8) dtype=float64>
# brief: | return np.add.reduce(column)
import numpy as np


def column_total(table, row_bytes):
    column = np.lib.stride_tricks.as_strided(table, shape=(64,), strides=(row_bytes,))
    return np.add.reduce(column)


print(column_total(np.ones((64, 8)), 1 << 40))
