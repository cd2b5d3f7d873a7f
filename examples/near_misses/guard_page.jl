# Julia reads a page that allows no access, and that is no safepoint.
#
# signal: SIGSEGV SEGV_ACCERR
# no-finding: handler-displaced stack-overflow
# brief: in first_word (*guard_page.jl
first_word(page) = unsafe_load(page)

const PRIVATE_ANONYMOUS = 0x22
page = @ccall mmap(C_NULL::Ptr{Cvoid}, (1 << 20)::Csize_t, 0::Cint, PRIVATE_ANONYMOUS::Cint, (-1)::Cint, 0::Clong)::Ptr{Int}
println(first_word(page))
