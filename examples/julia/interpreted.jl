# With the compiler off, Julia interprets methods too. One call comes out of a macro.
#
# runtime: julia*
# flags: --compile=min
# signal: SIGSEGV SEGV_MAPERR 0x10
# frame: julia unsafe_load at pointerref
# frame: julia third_element at value = unsafe_load(values, 3)
# frame: julia macro expansion inlined at result = $(esc(call))
# next: julia scaled at element = @checked third_element(values)
# frame: julia top-level scope at println(scaled(address; factor = 2))
# no-brief: eval_body

#= --- checked.jl
macro checked(call)
    quote
        result = $(esc(call))
        @assert result >= 0
        result
    end
end
--- =#

include(joinpath(pwd(), "checked.jl"))

function third_element(values)
    value = unsafe_load(values, 3)
    return value
end

function scaled(values; factor)
    element = @checked third_element(values)
    return factor * element
end

if true
    address = Ptr{Int}(C_NULL)
    println(scaled(address; factor = 2))
    println("done")
end
