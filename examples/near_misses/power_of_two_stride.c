// A step of 2^40 bytes changes one bit of a pointer too.
//
// flags: -O2
// signal: SIGSEGV
// no-finding: bit-flip
// brief: in total
#include <stdint.h>
#include <stdlib.h>

__attribute__((noipa)) static int total(char *first, long stride, int count) {
    int sum = 0;
    for (char *item = first; count--; item += stride)
        sum += *item;
    return sum + *(volatile char *)first;
}

int main(void) {
    char *volatile values = calloc(1, 64);
    return total(values, (uintptr_t)values >> 40 & 1 ? -(1L << 40) : 1L << 40, 4);
}
