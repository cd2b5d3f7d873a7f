// Unoptimized code adds the index before the access, so no register holds the null pointer.
//
// signal: SIGSEGV SEGV_MAPERR 0xc3500
// cause: null-pointer
// brief: `samples` is NULL in main
int main(int count, char **arguments) {
    double *samples = 0;
    return samples[count * 100000L];
}
