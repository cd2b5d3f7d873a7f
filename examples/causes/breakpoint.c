// A breakpoint that was left in the code.
//
// signal: SIGTRAP
// instruction: int3
// cause: trap-instruction
// no-finding: sent-signal
// brief: a breakpoint, with no debugger attached
int main(void) {
    __asm__ volatile("int3");
}
