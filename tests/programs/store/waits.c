// Has a second thread, and crashes in the library that it is given, or else here, once the file `go` exists.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *idle(void *unused) { return pause(), unused; }

int fault(void) { return *(volatile int *)16; }

int main(int count, char **arguments) {
  pthread_t thread;
  pthread_create(&thread, NULL, idle, NULL);
  int (*crash)(void) = count > 1 ? dlsym(dlopen(arguments[1], RTLD_NOW), "fault") : fault;
  fclose(fopen("ready", "w"));
  while (access("go", F_OK)) usleep(10000);
  return crash();
}
