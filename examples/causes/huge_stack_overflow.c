// A recursion fills a stack that is larger than a snapshot keeps, so its depth is not known.
//
// signal: SIGSEGV
// cause: stack-overflow
// brief: stack of 64.0 MiB is full; recursion through descend is at least * frames deep
#include <pthread.h>

void *descend(void *unused) {
    volatile char scratch[2000];
    scratch[0] = 0;
    return (char *)descend(unused) + scratch[0];
}

int main(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 << 20);
    pthread_t thread;
    pthread_create(&thread, &attributes, descend, 0);
    pthread_join(thread, 0);
}
