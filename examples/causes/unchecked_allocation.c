// One large allocation fails at `ulimit -v`, far from filling it, and its result is used unchecked.
//
// signal: SIGSEGV
// cause: resource-limit
// finding: null-pointer
// brief: an allocation failed at the limit of 512.0 MiB of memory (RLIMIT_AS
#include <stdlib.h>
#include <sys/resource.h>

int main(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = 512 << 20;
    setrlimit(RLIMIT_AS, &limit);
    double *grid = malloc(1 << 30);
    for (int index = 0; index < 100; index++)
        grid[index] = 1;
}
