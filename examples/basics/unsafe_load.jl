# Compiled Julia code reads through a bad pointer.
#
# signal: SIGSEGV SEGV_MAPERR 0x10
# instruction: *mov*
# frame: * in libjulia-internal.so*

@noinline function third_element(values::Ptr{Int})
    return unsafe_load(values, 3)
end

function main()
    println(third_element(Ptr{Int}(C_NULL)))
end

main()
