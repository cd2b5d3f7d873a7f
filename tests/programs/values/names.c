// Each case crashes on the expression that its comment names, or on one that has no name. The argument picks the case.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPAQUE __attribute__((noinline, weak))

struct node { long value; struct node *next; const char *label; int (*visit)(int); int weight; struct { int *cells; } grid; };
struct node *registry;
struct node lonely, second = {.next = &lonely};

OPAQUE long argument(struct node *state) { return state->value; }                                //= state
OPAQUE long member(struct node *node) { return node->next->value; }                              //= node->next
OPAQUE long chain(struct node *node) { return node->next->next->weight; }                        //= node->next->next
OPAQUE long global(void) { return registry->weight; }                                            //= registry
OPAQUE long indexed(struct node *node, long at) { return node->grid.cells[at]; }                 //= node->grid.cells
OPAQUE long indirect(long **slot) { return **slot; }                                             //= *slot
OPAQUE long called(struct node *node) { return node->visit(1) + 1; }                             //= node->visit
OPAQUE long measured(struct node *node) { return strlen(node->label) + node->value; }            //= node->label
OPAQUE long compared(const char *good, const char *bad) { return strcmp(good, bad) + (long)bad; } //= bad
OPAQUE long divided(int total, int parts) { return total / parts; }                              //= parts
OPAQUE long weighed(int total, struct node *node) { return total % node->weight; }               //= node->weight
OPAQUE struct node *find(struct node *hint) { return NULL; }
OPAQUE long returned(struct node *hint) { return find(hint)->value + (long)hint; }               //=
OPAQUE long overrun(long *values, long at) { return values[at]; }                                //=

int main(int count, char **arguments) {
    long *empty = NULL;
    switch (atoi(arguments[1])) {
    case 0: return argument(NULL);
    case 1: return member(&lonely);
    case 2: return chain(&second);
    case 3: return global();
    case 4: return indexed(&lonely, 3);
    case 5: return indirect(&empty);
    case 6: return called(&lonely);
    case 7: return measured(&lonely);
    case 8: return compared("good", NULL);
    case 9: return divided(1, 0);
    case 10: return weighed(1, &lonely);
    case 11: return returned(NULL);
    case 12: return overrun(&lonely.value, 1L << 36);
    }
}
