# Julia crashing in JIT code. With an argument it crashes somewhere else.

function stamp()
    now = zeros(Int, 2)
    ccall(:clock_gettime, Cint, (Cint, Ptr{Int}), 0, now)
    ccall(:dprintf, Cint, (Cint, Cstring, Clong...), 1, "fault=%ld\n", now[1] * 1_000_000_000 + now[2])
end

@noinline third(values) = unsafe_load(values, 3)
@noinline clear(values) = unsafe_store!(values, 0)

function apply(operation, values)
    stamp()
    println(operation(values))
end

apply(isempty(ARGS) ? third : clear, Ptr{Int}(C_NULL))
