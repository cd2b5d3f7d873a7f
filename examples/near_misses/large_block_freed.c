// A freed block leaves a hole right after another buffer. Reading it is no overrun of that one.
//
// signal: SIGSEGV
// cause: wild-pointer
// no-finding: out-of-bounds bit-flip truncated-pointer heap-corruption
// full: That address is not mapped, 16 bytes past the end of an anonymous mapping
#include <stdlib.h>

int main(void) {
    char *volatile upper = malloc(64 << 20), *volatile lower = malloc(64 << 20);
    free(upper);
    return *lower + *upper;
}
