# Julia runs on two threads without its signal handlers, as it does inside Python by default.
#
# flags: --threads=2 --handle-signals=no
# signal: SIGSEGV SEGV_ACCERR
# cause: handler-displaced
# brief: its handler was probably replaced or never installed
function wait_for_collection(started)
    started[] = true
    while true
        GC.safepoint()
    end
end

waiting = Threads.Atomic{Bool}(false)
Threads.@spawn wait_for_collection(waiting)
while !waiting[]
    sleep(0.01)
end
GC.gc()
