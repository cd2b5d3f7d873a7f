// A write after `free` goes unnoticed until the thread gives back its cache of blocks.
//
// flags: -pthread
// signal: SIGABRT
// not-on: glibc-old
// cause: heap-corruption
#include <pthread.h>
#include <stdlib.h>

static void *work(void *unused) {
    long *volatile link = malloc(24);
    free(link);
    *link ^= 1;
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, 0, work, 0);
    pthread_join(thread, 0);
}
