import ctypes


def test_passes():
    pass


def test_crashes():
    ctypes.string_at(0)
