// Preloaded, it prints when the kernel began to end the process and when it had finished. Both are taken by a child that
// then keeps still, so that they cost the tool that is being timed next to no CPU.
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

__attribute__((constructor)) static void watch(void) {
    unsetenv("LD_PRELOAD");
    // The kernel lets go of a robust mutex before it frees the owner's memory.
    pthread_mutex_t *alive = mmap(NULL, sizeof *alive, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(alive, &kind);
    pthread_mutex_lock(alive);
    struct pollfd process = {syscall(SYS_pidfd_open, getpid(), 0), POLLIN};
    if (fork() != 0) {
        // The child must be waiting by the time of the fault.
        usleep(10000);
        return;
    }
    // Otherwise it may have to wait for the CPU. Only root may ask.
    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1});
    pthread_mutex_lock(alive);
    long dying = now();
    poll(&process, 1, -1);
    long dead = now();
    usleep(50000);
    dprintf(1, "dying=%ld dead=%ld\n", dying, dead);
    _exit(0);
}
