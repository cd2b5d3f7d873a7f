// A library that is not thread-safe crashes while the other threads are elsewhere.
//
// link: libhdf5.so
// flags: -Wl,--no-as-needed
// signal: SIGSEGV
// cause: null-pointer
// no-finding: thread-race library-clash
#include <pthread.h>
#include <unistd.h>

int read_file(int *file);

#ifdef LIBRARY
int read_file(int *file) {
    return *file;
}
#else
static void *idle(void *unused) {
    return (void *)(long)pause();
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, 0, idle, 0);
    return read_file(0);
}
#endif
