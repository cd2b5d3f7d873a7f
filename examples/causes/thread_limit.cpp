// A pool's threads cannot all start, since each stack counts against `ulimit -v`.
//
// signal: SIGABRT
// cause: resource-limit
// brief: a thread could not start at the limit of 128.0 MiB of memory
#include <sys/resource.h>
#include <thread>
#include <unistd.h>

int main() {
    rlimit limit{128 << 20, RLIM_INFINITY};
    setrlimit(RLIMIT_AS, &limit);
    for (;;)
        std::thread(pause).detach();
}
