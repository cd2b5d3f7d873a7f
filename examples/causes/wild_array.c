// The report gives the pointer's own value, without the index that unoptimized code has added to it.
//
// signal: SIGSEGV SEGV_MAPERR 0x70000001388
// cause: wild-pointer
// brief: `samples` is 0x70000000000 in main
int main(void) {
    char *samples = (char *)0x70000000000;
    return samples[5000];
}
