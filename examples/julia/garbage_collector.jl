# A stray write replaces a reference, and the collector trips over it later. Another thread waits at a safepoint.
#
# runtime: julia*
# flags: --threads=2
# env: JULIA_NUM_GC_THREADS=1
# signal: SIGSEGV
# top: * in libjulia-internal.so*
# frame: *gc_collect in libjulia-internal.so*
# frame: julia gc
# frame: julia main at GC.gc()
# brief: gc_collect

mutable struct Node
    next::Any
end

const ROOT = Node(nothing)
const SPINNING = Threads.Atomic{Bool}(false)

@noinline function spin()
    while true
        SPINNING[] = true
        GC.safepoint()
    end
end

@noinline function main()
    while !SPINNING[]
        GC.safepoint()
    end
    unsafe_store!(Ptr{UInt}(pointer_from_objref(ROOT)), 0x1000)
    GC.gc()
end

Threads.@threads :static for index in 1:2
    index == 1 ? main() : spin()
end
