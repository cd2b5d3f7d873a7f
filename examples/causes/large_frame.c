// One array is larger than the whole stack.
//
// under: prlimit --stack=8388608
// signal: SIGSEGV
// cause: stack-overflow
// brief: stack of 8.0 MiB is full; one frame of solve * takes 32.0 MiB
static double solve(void) {
    volatile double grid[2048][2048];
    grid[0][0] = 1;
    return grid[0][0];
}

int main(void) {
    return solve();
}
