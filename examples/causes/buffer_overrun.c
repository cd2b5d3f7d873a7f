// A loop runs off the end of a mapping.
//
// signal: SIGSEGV
// cause: out-of-bounds
// no-finding: wild-pointer stack-overflow
// brief: Out of bounds: a write 16.0 KiB past the start of a buffer in main
#include <sys/mman.h>

int main(void) {
    char *samples = mmap(0, 5 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(samples + 4 * 4096, 4096);
    for (long index = 0; index <= 4 * 4096; index++)
        samples[index] = 1;
}
