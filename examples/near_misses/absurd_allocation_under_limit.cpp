// An allocation is of a size that no limit would allow, so the limit that is set is not the cause.
//
// signal: SIGABRT
// cause: uncaught-exception
// no-finding: resource-limit
#include <sys/resource.h>
#include <vector>

int main() {
    rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = 4L << 30;
    setrlimit(RLIMIT_AS, &limit);
    return std::vector<char>(1L << 60).size();
}
