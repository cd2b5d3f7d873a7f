// Runs a program of cases that was built as a library, and opens it as Julia opens every library.
#define _GNU_SOURCE
#include <dlfcn.h>

#ifdef BY_DLMOPEN
#define dlopen(...) dlmopen(LM_ID_BASE, __VA_ARGS__)
#endif

int main(int count, char **arguments) {
  int (*run)(int, char **) = dlsym(dlopen(LIBRARY, RTLD_NOW | RTLD_DEEPBIND), "main");
  return run(count, arguments);
}
