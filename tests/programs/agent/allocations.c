// Crashes with the allocator booby-trapped.
#include "cases.h"

static volatile int armed;

#define TRAP(result, name, parameters, call) \
  result name parameters { \
    if (armed) syscall(SYS_write, 1, #name "\n", sizeof #name), syscall(SYS_exit_group, 98); \
    return call; \
  }

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t), *__libc_memalign(size_t, size_t), __libc_free(void *);
TRAP(void *, malloc, (size_t size), __libc_malloc(size))
TRAP(void *, calloc, (size_t count, size_t size), __libc_calloc(count, size))
TRAP(void *, realloc, (void *old, size_t size), __libc_realloc(old, size))
TRAP(int, posix_memalign, (void **out, size_t alignment, size_t size), !(*out = __libc_memalign(alignment, size)))
TRAP(void, free, (void *old), __libc_free(old))

CASE(crash) { spawn(idle), dlclose(dlopen("libm.so.6", RTLD_NOW)), armed = 1, first_fault(); }
CASE(allocate) { armed = 1, strdup(arguments[1]); }
