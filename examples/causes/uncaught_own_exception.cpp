// An exception whose `what()` is not its first string, rethrown in a stripped program that has its own libstdc++.
//
// flags: -g0 -s -static-libstdc++ -static-libgcc
// signal: SIGABRT
// cause: uncaught-exception
// json: /signal/message = store::Refused: the bucket does not exist
// no-brief: hunter2
#include <exception>
#include <string>

namespace store {

struct Request {
    virtual ~Request() = default;
    std::string account = "hunter2, which is not for the report";
};

struct Refused : Request, std::exception {
    std::string reason = "the bucket does not exist";

    const char *what() const noexcept override { return reason.c_str(); }
};

} // namespace store

int main() {
    std::rethrow_exception(std::make_exception_ptr(store::Refused()));
}
