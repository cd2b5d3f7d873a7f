// A loop moves its pointer along, so the small index says nothing of where the buffer starts.
//
// signal: SIGSEGV
// cause: out-of-bounds
// brief: a read ran off the end of
// no-brief: the start of a buffer
#include <sys/mman.h>

int main(int count, char **arguments) {
    char *row = mmap(0, 5 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(row + 4 * 4096, 4096);
    for (long column = 23 + count; !row[column];)
        row += 8;
}
