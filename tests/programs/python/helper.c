// The native side of the Python scenarios, which load it with ctypes.
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

volatile int parked;
long blocked_when_parked;

int crash(void) { return *(volatile int *)0; }

int call_back(int (*function)(void)) { return function() + 1; }

void park(void) {
    // By the system call, since the agent keeps its own signal out of what libc blocks.
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked_when_parked, NULL, sizeof blocked_when_parked);
    __sync_fetch_and_add(&parked, 1);
    for (;;) pause();
}

void overwrite_and_crash(void **place, void *value) {
    *place = value;
    crash();
}

static void *crash_in_thread(void *unused) { return (void *)(long)crash(); }

void crash_in_worker(void) {
    pthread_t worker;
    pthread_create(&worker, NULL, crash_in_thread, NULL);
    pthread_join(worker, NULL);
}

// Python is not told of this fork, so the child keeps the states of threads that it does not have.
void fork_and_crash_in_worker(void) {
    if (fork() == 0) crash_in_worker();
    wait(NULL);
    _exit(0);
}
