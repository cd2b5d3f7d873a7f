// A call through a pointer to data, after a library was closed that has nothing to do with it.
//
// library: libplugin.so
// signal: SIGSEGV SEGV_ACCERR
// cause: bad-jump
// no-finding: unloaded-library stack-smashing
// brief: Bad jump: main * which holds data, not code
#include <dlfcn.h>
#include <stdlib.h>

#ifndef LIBRARY
int main(void) {
    dlclose(dlopen("./libplugin.so", RTLD_NOW));
    void (*handler)(void) = calloc(1, 64);
    handler();
}
#endif
