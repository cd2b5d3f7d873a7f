# Julia passes a null pointer to a C library.
#
# runtime: julia*
# library: libnorm.so from norm.c
# signal: SIGSEGV SEGV_MAPERR 0x0
# top: sum_of_squares in libnorm.so at sum += values[i] * values[i]
# next: julia norm at squares = ccall
# next: julia main at println(norm(
# frame: julia top-level scope at main()
# json: /runtimes/0/language = julia
# json: /runtimes/0/version = 1.*.*

#= --- norm.c
double sum_of_squares(const double *values, long count) {
    double sum = 0;
    for (long i = 0; i < count; i++)
        sum += values[i] * values[i];
    return sum;
}
--- =#

@noinline function norm(values::Ptr{Float64}, count)
    squares = ccall((:sum_of_squares, "./libnorm.so"), Float64, (Ptr{Float64}, Clong), values, count)
    return sqrt(squares)
end

function main()
    println(norm(Ptr{Float64}(C_NULL), 3))
end

main()
