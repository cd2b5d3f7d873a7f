# A function that Numba compiled indexes far outside its array.
#
# runtime: science
# signal: SIGSEGV
# frame: python lookup at return gather(table, 1 << 40)
# value: table = <numpy.ndarray shape=(16,) dtype=float64>
# brief: | return gather(table, 1 << 40)
import numba
import numpy as np


@numba.njit
def gather(table, index):
    return table[index]


def lookup(table):
    return gather(table, 1 << 40)


print(lookup(np.ones(16)))
