// A handler that throws, as code built with -fnon-call-exceptions may.
#include <csignal>
#include <cstdio>
#include <cstdlib>

static void exit_from_below(int depth) {
  [[maybe_unused]] volatile char unused[3000];
  if (depth) exit_from_below(depth - 1);
  std::exit(0);
}

int main() {
  struct sigaction action = {};
  action.sa_handler = [](int signal) { throw signal; };
  action.sa_flags = SA_NODEFER;
  sigaction(SIGSEGV, &action, nullptr);
  for (int i = 0; i < 2; i++) {
    try {
      *(volatile int *)0x10 = 0;
    } catch (int signal) {
      std::printf("caught %d\n", signal);
    }
  }
  exit_from_below(3);
}
