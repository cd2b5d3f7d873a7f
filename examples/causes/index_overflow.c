// A 32-bit index overflows and becomes negative.
//
// flags: -O2 -fwrapv
// signal: SIGSEGV
// cause: out-of-bounds
// no-finding: bit-flip wild-pointer
// brief: The index is -1794967296 as a 32-bit number
#include <stdlib.h>

__attribute__((noipa)) static float cell(float *matrix, int row, int columns) {
    return matrix[row * columns];
}

int main(void) {
    return cell(malloc(1 << 20), 50000, 50000);
}
