// An exception is caught and done with, and the program aborts for another reason.
//
// signal: SIGABRT
// cause: abort
// json: /signal/message = null
#include <cstdlib>
#include <stdexcept>

int main() {
    try {
        throw std::runtime_error("harmless");
    } catch (const std::exception &) {
    }
    std::abort();
}
