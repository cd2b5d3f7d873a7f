// A copy overflows a local array, and the stack protector notices.
//
// flags: -fstack-protector-all
// signal: SIGABRT
// glibc-old signal: SIGSEGV
// cause: stack-smashing
// no-finding: abort heap-corruption
// brief: a buffer overflowed in the frame of set_label
#include <string.h>

static void set_label(const char *text) {
    char label[8];
    strcpy(label, text);
}

int main(void) {
    set_label("a label of some length");
}
