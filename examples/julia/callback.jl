# C's `qsort` calls back into Julia, on a task's stack.
#
# runtime: julia*
# flags: --threads=2
# signal: SIGSEGV SEGV_MAPERR 0x8
# top: julia unsafe_load inlined
# next: julia weight at unsafe_load(WEIGHTS[], index)
# frame: julia compare at weight(left) - weight(right)
# frame: *sort* in libc.so.6
# frame: julia sort_by_weight at ccall(:qsort
# frame: start_task in libjulia-internal.so*
# full: Julia 1.*, in the expression at */callback.jl:30
# no-brief: jlcapi
# no-brief: start_task

const WEIGHTS = Ref(Ptr{Cint}(C_NULL))

@noinline weight(index) = unsafe_load(WEIGHTS[], index)

function compare(left::Cint, right::Cint)::Cint
    return weight(left) - weight(right)
end

@noinline function sort_by_weight(indexes)
    callback = @cfunction(compare, Cint, (Ref{Cint}, Ref{Cint}))
    ccall(:qsort, Cvoid, (Ptr{Cint}, Csize_t, Csize_t, Ptr{Cvoid}), indexes, length(indexes), 4, callback)
    return indexes
end

wait(Threads.@spawn sort_by_weight(Cint[3, 3]))
