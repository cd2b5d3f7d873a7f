// SIGSYS with no filter behind it.
//
// signal: SIGSYS
// cause: sent-signal
// no-finding: seccomp
#include <signal.h>

int main(void) {
    raise(SIGSYS);
}
