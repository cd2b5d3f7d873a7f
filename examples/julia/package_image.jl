# A package, compiled ahead of time into an image, crashes as it is loaded.
#
# runtime: julia*
# signal: SIGSEGV SEGV_MAPERR 0x10
# top: julia unsafe_load inlined
# next: julia read_register in *.so at unsafe_load(DEVICE[], 3)
# frame: julia with_logger at with_logstate
# frame: julia __init__ in *.so at with_logger(
# frame: julia top-level scope at using Sensor
# no-brief: _require
# finding: during-import

#= --- Sensor.jl
module Sensor

const DEVICE = Ref(Ptr{Int}(C_NULL))

@noinline read_register() = println(unsafe_load(DEVICE[], 3))

function __init__()
    Base.CoreLogging.with_logger(read_register, Base.CoreLogging.NullLogger())
    println("ready")
end

precompile(read_register, ())

end
--- =#

push!(LOAD_PATH, pwd())
using Sensor
