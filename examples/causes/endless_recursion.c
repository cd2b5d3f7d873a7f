// Two functions call each other until a thread's small stack is full.
//
// signal: SIGSEGV
// cause: stack-overflow
// no-finding: bit-flip out-of-bounds wild-pointer
// brief: stack of 256.0 KiB is full; recursion through parse_*, parse_* is * frames deep
#include <pthread.h>

static int parse_list(int depth);

static int parse_value(int depth) {
    return parse_list(depth + 1) + 1;
}

static int parse_list(int depth) {
    return parse_value(depth + 1) + 1;
}

static void *parse(void *unused) {
    return (void *)(long)parse_value(0);
}

int main(void) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_create(&thread, &attributes, parse, NULL);
    pthread_join(thread, NULL);
}
