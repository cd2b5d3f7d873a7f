// The CPU has AVX2, but its registers are not turned on, as under some hypervisors.
//
// cpu: Haswell,-xsave
// signal: SIGILL
// cause: missing-cpu-feature
// brief: needs AVX2, which this CPU has but the kernel or hypervisor has turned off
int main(void) {
    __asm__ volatile("vpaddd %ymm0, %ymm1, %ymm2");
}
