// A write to a freed block ruins its links, and `free` follows them as it merges the next block with it.
//
// signal: SIGSEGV
// cause: heap-corruption
// brief: the crash is inside `free`, called from main
#include <stdlib.h>
#include <string.h>

int main(void) {
    char *first = malloc(0x500), *second = malloc(0x500), *barrier = malloc(32);
    free(first);
    memset(first, 'A', 16);
    free(second);
    free(barrier);
}
