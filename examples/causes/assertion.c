// An assertion fails in a stripped program.
//
// flags: -g0 -s
// signal: SIGABRT
// cause: assertion
// no-finding: abort heap-corruption
// brief: Assertion `free_slots > 0` failed in assertion+0x
// json: /signal/message = *main: Assertion `free_slots > 0' failed.
#include <assert.h>

int main(int count, char **arguments) {
    int free_slots = count - 1;
    assert(free_slots > 0);
}
