// A program built for AVX2, on a CPU that has only AVX.
//
// flags: -O2 -mavx2
// cpu: SandyBridge
// signal: SIGILL
// cause: missing-cpu-feature
// no-brief: Threads are missing
// brief: needs AVX2, which this CPU lacks
// brief: -march=x86-64-v2
// json: /system/cpu_level = x86-64-v2
int main(void) {
    __asm__ volatile("vpaddd %ymm0, %ymm1, %ymm2");
}
