# The interpreter trips over an object that was overwritten. The small address that it reads is no null pointer.
#
# runtime: python3.12
# signal: SIGSEGV
# cause: heap-corruption
# no-finding: null-pointer
import ctypes

batch = [1.5]
ctypes.c_long.from_address(id(batch) + ctypes.sizeof(ctypes.c_ssize_t)).value = 1
print(repr(batch))
