// A recursion fills a coroutine's stack. Its outermost frame leads to the main stack, which is far away.
//
// signal: SIGSEGV
// cause: stack-overflow
// brief: a stack that the program made, as for a coroutine, is full; recursion through descend is 2* frames deep
// no-brief: give the thread
#include <sys/mman.h>
#include <ucontext.h>

int descend(int depth) {
    volatile char scratch[512] = {depth};
    return descend(depth + 1) + scratch[0];
}

static void coroutine(void) { descend(0); }

int main(void) {
    static ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack.ss_size = 128 << 10;
    callee.uc_stack.ss_sp = mmap(0, 128 << 10, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(callee.uc_stack.ss_sp, 4096, PROT_NONE);
    makecontext(&callee, coroutine, 0);
    swapcontext(&caller, &callee);
}
