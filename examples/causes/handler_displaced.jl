# A library installs its own SIGSEGV handler, which then gets the faults by which Julia stops threads to collect garbage.
#
# flags: --threads=2
# library: libreporter.so from reporter.c
# signal: SIGABRT
# cause: handler-displaced
# brief: Julia uses SIGSEGV to stop threads for garbage collection, but the handler now belongs to libreporter.so

#= --- reporter.c
#include <signal.h>
#include <stdlib.h>

static void report(int signal) { abort(); }

void reporter_start(void) { signal(SIGSEGV, report); }
--- =#

function spin(started)
    started[] = true
    while true
        GC.safepoint()
    end
end

started = Threads.Atomic{Bool}(false)
Threads.@spawn spin(started)
while !started[]
    sleep(0.01)
end
ccall((:reporter_start, "./libreporter.so"), Cvoid, ())
GC.gc()
