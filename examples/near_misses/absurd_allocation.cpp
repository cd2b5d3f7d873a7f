// An allocation fails with no limit set: the size is wrong.
//
// signal: SIGABRT
// cause: uncaught-exception
// no-finding: resource-limit
// json: /signal/message = std::bad_alloc*
#include <vector>

int main() {
    return std::vector<char>(1L << 60).size();
}
