// A JIT that registers many copies of one function, and crashes with three of them on the stack.
// Usage: registry OBJECT COUNT [shuffled | cycle | damaged]
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct entry {
    struct entry *next, *previous;
    char *object;
    size_t size;
};

struct {
    int version, action;
    struct entry *relevant, *first;
} __jit_debug_descriptor = {1};

typedef int relay(void **rest);

static char object[1 << 16];
static size_t object_size;

static struct entry *compile(char *code) {
    struct entry *entry = calloc(1, sizeof *entry);
    entry->object = memcpy(malloc(object_size), object, entry->size = object_size);
    Elf64_Ehdr *header = (void *)entry->object;
    Elf64_Shdr *sections = (void *)(entry->object + header->e_shoff);
    for (Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
        if (section->sh_flags & SHF_EXECINSTR)
            section->sh_addr = (size_t)memcpy(code, object + section->sh_offset, section->sh_size);
        else if (section->sh_flags & SHF_ALLOC)
            section->sh_addr = (size_t)code - 4096;
    }
    if ((entry->next = __jit_debug_descriptor.first))
        entry->next->previous = entry;
    return __jit_debug_descriptor.first = entry;
}

int main(int argc, char **argv) {
    object_size = fread(object, 1, sizeof object, fopen(argv[1], "rb"));
    size_t count = atol(argv[2]), slot = 256;
    const char *mode = argc > 3 ? argv[3] : "";
    char *code = mmap(0, count * slot, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct entry **entries = calloc(count, sizeof *entries);
    size_t stride = strcmp(mode, "shuffled") ? 1 : 7919;
    for (size_t index = 0; index < count; index++)
        entries[index * stride % count] = compile(code + index * stride % count * slot);

    // Either way the oldest object, whose function is called first, is lost.
    if (!strcmp(mode, "cycle"))
        entries[2]->next = entries[count - 1], entries[count - 1]->previous = entries[2];
    if (!strcmp(mode, "damaged"))
        entries[0]->size = 1ul << 46, entries[1]->object = (char *)8;

    void *rest[] = {code + (count / 2 + 1) * slot, code + (count - 1) * slot, NULL};
    return ((relay *)code)(rest);
}
