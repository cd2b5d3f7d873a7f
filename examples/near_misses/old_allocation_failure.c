// A failed allocation was handled, and left ENOMEM in `errno`. The NULL that is read later has another source.
//
// signal: SIGSEGV
// cause: null-pointer
// no-finding: resource-limit
#include <stdlib.h>
#include <sys/resource.h>

int *volatile settings;

int main(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = 4L << 30;
    setrlimit(RLIMIT_AS, &limit);
    void *volatile optional_cache = malloc(8L << 30);
    return *settings + !optional_cache;
}
