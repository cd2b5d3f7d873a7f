// The allocator notices a second `free`.
//
// signal: SIGABRT
// cause: heap-corruption
// no-finding: abort assertion
// brief: Heap corruption, found in main *: free(): double free detected
// glibc-old brief: Heap corruption, found in main *: double free or corruption
#include <stdlib.h>

int main(void) {
    char *volatile name = malloc(24);
    free(name);
    free(name);
}
