// A signal that the program's only thread sends to itself, and takes later.
//
// signal: SIGSYS SI_USER
// cause: sent-signal
// brief: The program sent SIGSYS to itself, while it was blocked; it arrived in sigsuspend, called from main
#include <signal.h>
#include <unistd.h>

int main(void) {
    sigset_t blocked, before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGSYS);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    kill(getpid(), SIGSYS);
    sigsuspend(&before);
}
