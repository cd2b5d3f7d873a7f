// An allocation fails at `ulimit -v`.
//
// signal: SIGABRT
// cause: resource-limit
// finding: uncaught-exception
// brief: an allocation failed at the limit of 512.0 MiB of memory (RLIMIT_AS
#include <sys/resource.h>
#include <vector>

int main() {
    rlimit limit{512 << 20, RLIM_INFINITY};
    setrlimit(RLIMIT_AS, &limit);
    return std::vector<char>(1 << 30).size();
}
