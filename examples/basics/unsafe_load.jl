# Compiled Julia code reads through a bad pointer.
#
# runtime: julia*
# signal: SIGSEGV SEGV_MAPERR 0x10
# instruction: *mov*
# top: julia unsafe_load inlined at pointerref
# next: julia third_element in [jit] at return unsafe_load(values, 3)
# next: julia main at println(third_element
# frame: julia top-level scope at main()
# frame: julia include_string in sys.so at Core.eval
# brief: pointerref
# no-brief: jfptr
# no-brief: jl_apply
# no-brief: include_string

@noinline function third_element(values::Ptr{Int})
    return unsafe_load(values, 3)
end

function main()
    println(third_element(Ptr{Int}(C_NULL)))
end

main()
