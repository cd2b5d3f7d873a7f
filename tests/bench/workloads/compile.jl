# Prints the nanoseconds that Julia takes to compile one function.

const COUNT = 50
compile(index) = Base.invokelatest(@eval(values -> sum(value -> value * $index, values)), [1.0, 2.0])

compile(0)
start = time_ns()
foreach(compile, 1:COUNT)
println((time_ns() - start) / COUNT)
