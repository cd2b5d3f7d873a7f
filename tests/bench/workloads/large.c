// large threads|recursion|libraries|heap COUNT: crashes with that many of them, or that many MiB. With WAIT set, it waits instead.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static char *volatile block;

static void *wait_for_ever(void *unused) {
    pause();
    return unused;
}

__attribute__((noipa)) static long descend(long depth, long *nothing) {
    if (depth > 0) {
        volatile long below = descend(depth - 1, nothing);
        return below + 1;
    }
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    dprintf(1, "fault=%ld%09ld\n", now.tv_sec, now.tv_nsec);
    if (getenv("WAIT"))
        pause();
    return *nothing;
}

int main(int count, char **arguments) {
    const char *kind = arguments[1];
    long number = atol(arguments[2]);
    for (long index = 0; index < number; index++) {
        pthread_t thread;
        char path[32];
        snprintf(path, sizeof path, "./lib%ld.so", index);
        if (!strcmp(kind, "threads") && pthread_create(&thread, NULL, wait_for_ever, NULL))
            return 1;
        if (!strcmp(kind, "libraries") && !dlopen(path, RTLD_NOW))
            return 1;
        // One page of each MiB is written, so the core is sparse.
        if (!strcmp(kind, "heap"))
            *(block = malloc(1 << 20)) = 1;
    }
    return descend(strcmp(kind, "recursion") ? 0 : number, NULL);
}
