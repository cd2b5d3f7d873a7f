// A program gives up by calling `abort`, with a limit on memory that has nothing to do with it.
//
// under: prlimit --as=8000000000
// signal: SIGABRT
// cause: abort
// no-finding: assertion sent-signal resource-limit at-exit after-fork during-*
// brief: Aborted on purpose in load_model
// json: /signal/message = null
#include <stdlib.h>

static void load_model(const char *path) {
    if (!path)
        abort();
}

int main(int count, char **arguments) {
    load_model(arguments[count]);
}
