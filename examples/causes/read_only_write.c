// A string literal is changed in place.
//
// signal: SIGSEGV SEGV_ACCERR
// cause: read-only-write
// no-finding: out-of-bounds wild-pointer
// brief: Write to read-only memory, a constant in read_only_write, through `name`
int main(void) {
    char *name = "resnet";
    name[0] = 'R';
}
