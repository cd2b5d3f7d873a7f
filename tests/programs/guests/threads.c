// Crashes in the main thread while three others wait, once its input has ended.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_barrier_t started;

static void *wait_for_ever(void *unused) {
    pthread_barrier_wait(&started);
    for (;;) pause();
}

static int read_null(int *pointer) {
    return *pointer;
}

int main(void) {
    pthread_barrier_init(&started, NULL, 4);
    for (int count = 0; count < 3; count++) pthread_create(&(pthread_t){0}, NULL, wait_for_ever, NULL);
    pthread_barrier_wait(&started);
    puts("ready");
    fflush(stdout);
    getchar();
    return read_null(NULL);
}
