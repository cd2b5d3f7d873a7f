// healthy start|thread|fault COUNT: prints the nanoseconds that one such operation takes.
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

extern char **environ;
static volatile char *page;

static void start(void) {
    pid_t child;
    char *arguments[] = {"/bin/true", NULL};
    if (posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ) != 0)
        exit(1);
    waitpid(child, NULL, 0);
}

static void *nothing(void *unused) {
    return unused;
}

static void thread(void) {
    pthread_t id;
    if (pthread_create(&id, NULL, nothing, NULL) != 0)
        exit(1);
    pthread_join(id, NULL);
}

static void unprotect(int signal) {
    mprotect((void *)page, 1, PROT_READ | PROT_WRITE);
}

// A garbage collector's write barrier.
static void fault(void) {
    mprotect((void *)page, 1, PROT_READ);
    *page = 1;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(int argc, char **argv) {
    void (*operation)(void) = !strcmp(argv[1], "start") ? start : !strcmp(argv[1], "thread") ? thread : fault;
    int count = atoi(argv[2]);
    page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, unprotect);
    operation();
    double begin = now();
    for (int i = 0; i < count; i++)
        operation();
    printf("%f\n", (now() - begin) / count);
}
