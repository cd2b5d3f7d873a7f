# Python passes the NULL from one C function straight to another.
#
# signal: SIGSEGV SEGV_MAPERR 0x0
# top: *strlen* in libc.so.6
# glibc-new top: ?? in libc.so.6
# frame: * in _ctypes*
# frame: python setting_length at return libc.strlen(value)
# value: value = None
# frame: python main at print(setting_length(
# no-brief: ffi_call
import ctypes

libc = ctypes.CDLL(None)
libc.getenv.restype = ctypes.c_char_p


def setting_length(name):
    value = libc.getenv(name.encode())
    return libc.strlen(value)


def main():
    print(setting_length("MODEL_FOLDER_THAT_IS_NOT_SET"))


main()
