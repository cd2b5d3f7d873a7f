# Julia dies in `free`, called from LLVM on a task's stack, with many threads. The pointer has bit 37 flipped,
# as by faulty memory, and a register still holds the right one.
#
# runtime: julia*
# flags: --threads=16
# library: libflip.so from flip.c -O1
# signal: SIGSEGV SEGV_MAPERR
# threads: 17
# cause: bit-flip
# brief: one bit (37) from a valid pointer
# top: *free in libc.so.6
# frame: * in libLLVM*
# frame: * in libjulia-codegen.so*
# frame: julia worker at Base.invokelatest(simulate, steps)
# frame: start_task in libjulia-internal.so*

#= --- flip.c
// Stands in for the faulty memory: replaces LLVM's pointer to `free` with one that flips a bit on the way.
#define _GNU_SOURCE
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static __thread int armed __attribute__((tls_model("initial-exec")));

__attribute__((used)) static int should_flip(void *pointer) {
    return pointer && armed && armed--;
}

// It jumps to `free`, so it leaves no frame. `free` does not touch r8 before it reads the chunk's header.
__attribute__((naked)) static void flipping_free(void) {
    __asm__("push %rdi\n call should_flip\n pop %rdi\n test %eax, %eax\n jz 1f\n"
            "mov %rdi, %rax\n mov %rdi, %r8\n btc $37, %rdi\n"
            "1: jmp *free@GOTPCREL(%rip)");
}

static int patch(struct dl_phdr_info *module, size_t size, void *unused) {
    if (!strstr(module->dlpi_name, "libLLVM"))
        return 0;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        void **slot = (void **)((module->dlpi_addr + segment->p_vaddr) & ~7ul);
        for (void **end = slot + segment->p_filesz / 8; slot < end; slot++) {
            if (*slot == (void *)free) {
                mprotect((void *)((size_t)slot & ~4095ul), 4096, PROT_READ | PROT_WRITE);
                *slot = (void *)flipping_free;
            }
        }
    }
    return 0;
}

void damage_memory(void) {
    dl_iterate_phdr(patch, NULL);
    armed = 1;
}
--- =#

simulate(steps) = sum(sin, 1:steps)

function worker(steps)
    ccall((:damage_memory, "./libflip.so"), Cvoid, ())
    # The first call compiles it.
    result = Base.invokelatest(simulate, steps)
    println(result)
end

wait(Threads.@spawn worker(10))
