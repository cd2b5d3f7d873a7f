// A deep recursion that ends in a null pointer, with stack to spare.
//
// signal: SIGSEGV
// cause: null-pointer
// no-finding: stack-overflow resource-limit
// brief: Null pointer: `node` is NULL in length
struct Node {
    struct Node *next;
} nodes[3000];

static int length(struct Node *node) {
    return length(node->next) + 1;
}

int main(void) {
    for (int index = 1; index < 3000; index++)
        nodes[index - 1].next = &nodes[index];
    return length(nodes);
}
