// A library is copied over, with the very same bytes, while it is loaded.
//
// library: libplugin.so
// signal: SIGSEGV
// not-on: glibc-old
// cause: library-overwritten
// no-finding: bad-jump null-pointer
// brief: libplugin.so was overwritten while it was loaded
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef LIBRARY
void greet(void) {
    puts("hello");
}
#else
int main(void) {
    void (*greet)(void) = dlsym(dlopen("./libplugin.so", RTLD_NOW), "greet");
    if (system("cp libplugin.so rebuilt.so && cp rebuilt.so libplugin.so") == 0)
        greet();
}
#endif
