// A function is called after its library was closed.
//
// library: libplugin.so
// signal: SIGSEGV
// cause: unloaded-library
// no-finding: bad-jump
// brief: main * ran code of *libplugin.so, which had been unloaded
#include <dlfcn.h>

#ifdef LIBRARY
int version(void) {
    return 1;
}
#else
int main(void) {
    void *plugin = dlopen("./libplugin.so", RTLD_NOW);
    int (*version)(void) = dlsym(plugin, "version");
    dlclose(plugin);
    return version();
}
#endif
