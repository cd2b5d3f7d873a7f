# Julia uses SIGSEGV to stop threads for the collector, and for two of its exceptions.
using Mmap

churn() = sum(length(string(i) * "x"^(i % 50)) for i in 1:200_000)
tasks = [Threads.@spawn churn() for _ in 1:8]
foreach(_ -> GC.gc(false), 1:5)
println(sum(fetch, tasks))

recurse(depth) = recurse(depth + 1) + 1
caught(work) = try Base.invokelatest(work) catch error typeof(error) end
println(caught(() -> recurse(0)))
println(fetch(Threads.@spawn caught(() -> recurse(0))))
println(caught(() -> open(file -> Mmap.mmap(file)[1] = 0, @__FILE__)))
println(caught(() -> div(1, parse(Int, "0"))))
println(read(`sh -c 'echo ${ENABLE_GDBLISTENER-unset}'`, String), "ENABLE_GDBLISTENER" in collect(keys(ENV)))
