// An array overflows into its caller's return address, which that caller then hands to libc by a tail call.
//
// only-on: aarch64
// flags: -O2 -fno-stack-protector
// signal: SIGBUS
// cause: stack-smashing
// brief: Stack smashing: *puts * returned to 0x4141414141414141
// brief: Next: rebuild with -fstack-protector-strong
// no-brief: the return address of
#include <stdio.h>
#include <string.h>

__attribute__((noipa)) static void greet(const char *name, int length) {
    char copy[16];
    memcpy(copy, name, length);
    puts(copy);
}

__attribute__((noipa)) static void visit(void) {
    static char name[64];
    memset(name, 'A', sizeof name - 1);
    greet(name, sizeof name);
    puts("done");
}

int main(void) {
    visit();
}
