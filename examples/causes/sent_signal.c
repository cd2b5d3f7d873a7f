// Another process sends SIGABRT, as a watchdog does.
//
// signal: SIGABRT SI_USER
// cause: sent-signal
// no-finding: abort
// brief: Not a fault of this program: watchdog (pid *) sent it SIGABRT
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(void) {
    if (fork() == 0) {
        prctl(PR_SET_NAME, "watchdog");
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        kill(getppid(), SIGABRT);
    }
    pause();
}
