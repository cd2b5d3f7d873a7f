// A size overflows to a negative number, so the limit that is set, and far from reached, is not the cause.
//
// signal: SIGSEGV
// cause: null-pointer
// no-finding: resource-limit
#include <stdlib.h>
#include <sys/resource.h>

int main(int argc, char **argv) {
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = 4L << 30;
    setrlimit(RLIMIT_AS, &limit);
    unsigned side = 50000 * argc;
    int bytes = side * side;
    volatile char *cells = malloc(bytes);
    cells[0] = 1;
    return argv == NULL;
}
