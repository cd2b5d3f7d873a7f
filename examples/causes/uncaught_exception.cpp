// An exception from the standard library leaves a thread.
//
// flags: -O2
// signal: SIGABRT
// cause: uncaught-exception
// no-finding: resource-limit
// brief: Uncaught C++ exception in*: std::out_of_range: vector::_M_range_check: __n (which is 7)
#include <thread>
#include <vector>

int main(int count, char **) {
    std::vector<int> layers(3);
    std::thread([&] { layers.at(count + 6) = 1; }).join();
}
