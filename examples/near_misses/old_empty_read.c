// A read that would block left EAGAIN in `errno`, under limits that are merely set.
//
// signal: SIGSEGV
// cause: null-pointer
// no-finding: resource-limit
#define _GNU_SOURCE
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

int *volatile settings;

int main(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = 100 << 20;
    setrlimit(RLIMIT_AS, &limit);
    setrlimit(RLIMIT_NPROC, &(struct rlimit){4096, 4096});
    int ends[2];
    pipe2(ends, O_NONBLOCK);
    read(ends[0], &(char){0}, 1);
    return *settings;
}
