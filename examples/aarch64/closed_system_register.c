// A port of `rdtsc` reads the cycle counter, which the kernel keeps for itself.
//
// only-on: aarch64 aarch64-a53
// signal: SIGILL
// cause: missing-cpu-feature
// no-finding: bad-jump
// brief: Illegal instruction: cycles * uses a system register
// brief: `clock_gettime`
static unsigned long cycles(void) {
    unsigned long count;
    __asm__ volatile("mrs %0, pmccntr_el0" : "=r"(count));
    return count;
}

int main(void) {
    return cycles() == 0;
}
