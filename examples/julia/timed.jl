# A top-level macro call, for which Julia's own debug info has the wrong line.
#
# runtime: julia*
# signal: SIGSEGV SEGV_MAPERR 0x18
# frame: julia simulate at unsafe_load(
# frame: julia top-level scope at @time simulate(; steps = 3)
# no-frame: julia #simulate#*

@noinline simulate(; steps) = unsafe_load(Ptr{Int}(8), steps)

@time simulate(; steps = 3)
