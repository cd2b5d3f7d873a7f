// A small C program. With an argument it crashes somewhere else, to warm caches without showing them the stack.
#include <stdio.h>
#include <time.h>

struct node {
    long weight;
    struct node *next;
};

static void stamp(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    dprintf(1, "fault=%ld%09ld\n", now.tv_sec, now.tv_nsec);
}

__attribute__((noipa)) static long next_weight(struct node *node) {
    stamp();
    return node->next->weight;
}

__attribute__((noipa)) static void clear(struct node *node) {
    stamp();
    node->weight = 0;
}

int main(int count, char **arguments) {
    struct node last = {1, NULL};
    if (count > 1)
        clear(last.next);
    return next_weight(&last) > 0;
}
