// A loaded library is replaced in the safe way, and then meets a null pointer.
//
// library: libplugin.so
// signal: SIGSEGV
// not-on: glibc-old
// cause: null-pointer
// no-finding: library-overwritten unloaded-library during-library-load
#include <dlfcn.h>
#include <stdlib.h>

#ifdef LIBRARY
int first(int *values) {
    return *values;
}
#else
int main(void) {
    int (*first)(int *) = dlsym(dlopen("./libplugin.so", RTLD_NOW), "first");
    return system("cp libplugin.so rebuilt.so && mv rebuilt.so libplugin.so") || first(NULL);
}
#endif
