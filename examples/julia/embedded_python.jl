# Julia calls Python, which calls back into Julia.
#
# runtime: julia*
# signal: SIGSEGV SEGV_MAPERR 0x10
# not-on: glibc-old
# top: julia unsafe_load inlined
# next: julia third_element at unsafe_load(values, 3)
# frame: python measure at return read(None)
# frame: python <module> at measure(
# frame: julia run_python at ccall(
# frame: julia top-level scope at run_python(

#= --- sensor.py
import ctypes
import os

def measure(address):
    read = ctypes.CFUNCTYPE(ctypes.c_long, ctypes.c_void_p)(address)
    return read(None)

measure(int(os.environ["CALLBACK"]))
--- =#

@noinline third_element(values::Ptr{Int}) = unsafe_load(values, 3)

function run_python(code)
    python = Libc.Libdl.dlopen("libpython3.11.so.1.0", Libc.Libdl.RTLD_GLOBAL)
    ccall(Libc.Libdl.dlsym(python, :Py_InitializeEx), Cvoid, (Cint,), 0)
    ccall(Libc.Libdl.dlsym(python, :PyRun_SimpleString), Cint, (Cstring,), code)
end

ENV["CALLBACK"] = UInt(@cfunction(third_element, Int, (Ptr{Int},)))
run_python("import sensor")
