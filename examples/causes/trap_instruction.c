// `__builtin_trap` raises the same signal as a missing CPU feature.
//
// signal: SIGILL
// instruction: ud2
// cause: trap-instruction
// no-finding: missing-cpu-feature
int main(void) {
    __builtin_trap();
}
