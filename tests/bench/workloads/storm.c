// storm COUNT: so many processes crash at once, with one bug.
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int gate[2];
    if (pipe(gate) != 0)
        return 1;
    for (int i = atoi(argv[1]); i > 0; i--) {
        if (fork() == 0) {
            char byte;
            close(gate[1]);
            return *(volatile int *)read(gate[0], &byte, 1);
        }
    }
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    dprintf(1, "fault=%ld%09ld\n", now.tv_sec, now.tv_nsec);
    close(gate[1]);
    while (wait(NULL) > 0) {
    }
}
