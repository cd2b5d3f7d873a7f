// A SIGSEGV that no access caused.
//
// signal: SIGSEGV SI_TKILL
// cause: sent-signal
// no-finding: null-pointer
// brief: The program sent SIGSEGV to itself, in main
#include <signal.h>

int main(void) {
    raise(SIGSEGV);
}
