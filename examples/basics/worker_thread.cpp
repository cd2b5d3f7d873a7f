// A method called on a null object, in a std::thread.
//
// signal: SIGSEGV SEGV_MAPERR
// threads: 2
// top: shop::Queue<int>::size at return tail_ - head_
// next: shop::drain(shop::Queue<int> const*) at queue->size()
// frame: std::thread::_State_impl<*>::_M_run
// frame: start_thread in libc.so.6
// glibc-new frame: ?? in libc.so.6
#include <cstdio>
#include <thread>

namespace shop {

template <typename Index> class Queue {
  public:
    Index size() const { return tail_ - head_; }

  private:
    Index head_ = 0, tail_ = 0;
};

void drain(const Queue<int> *queue) {
    std::printf("%d left\n", queue->size());
}

} // namespace shop

int main() {
    std::thread(shop::drain, nullptr).join();
}
