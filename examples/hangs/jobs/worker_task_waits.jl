# A worker's main task only idles in Distributed, while the task of a remote call waits in the program's code.
#
# hangs: tree
# runtime: julia1.12
# env: ENABLE_GDBLISTENER=1
# not-on: cluster glibc-old glibc-new
# brief: waits for the answer to a remote call
# brief: jl  next_job
# no-brief: start_worker
using Distributed
addprocs(1)
@everywhere @noinline next_job() = take!(Channel{Int}(1)) + 1
println("ready")
flush(stdout)
remotecall_fetch(next_job, 2)
