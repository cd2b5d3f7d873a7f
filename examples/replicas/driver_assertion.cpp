// An assertion fails in a C++ driver that has DWARF, called from a stripped library, called from a program with DWARF.
//
// link: libdriver.so -O1 -DDRIVER
// link: libloader.so -O2 -DLOADER -g0 -s
// flags: -Wl,--no-as-needed
// signal: SIGABRT SI_TKILL
// cause: assertion
// brief: Assertion `slot < registers.size() && "no register for this slot"` failed in gpu::Shader::allocate
// brief: The code is in libdriver.so
// frame: *abort in libc.so.6
// frame: *__assert_fail in libc.so.6
// next: gpu::Shader::allocate(unsigned int, bool) in libdriver.so at assert(slot <
// value: this = 0x* -> {stage = 2, registers = std::vector of length 2, capacity 2 = {{index = 17, channel = 1, pinned = 0, offset = -3}, {index = 513, channel = 3, pinned = 1, offset = 12}}}
// next: driver_compile in libdriver.so at shader.allocate(
// next: ?? in libloader.so
// next: loader_link_program in libloader.so
// next: main at loader_link_program(
extern "C" int driver_compile(unsigned outputs);
extern "C" int loader_link_program(unsigned stages);

#if defined(DRIVER)
#include <cassert>
#include <vector>

namespace gpu {

struct Register {
    unsigned index : 10;
    unsigned channel : 2;
    unsigned pinned : 1;
    int offset : 7;
};

class Shader {
  public:
    int allocate(unsigned slot, bool pinned);

    int stage = 2;
    std::vector<Register> registers{{17, 1, 0, -3}, {513, 3, 1, 12}};
};

__attribute__((noipa)) int Shader::allocate(unsigned slot, bool pinned) {
    assert(slot < registers.size() && "no register for this slot");
    registers[slot].pinned = pinned;
    return registers[slot].index;
}

} // namespace gpu

int driver_compile(unsigned outputs) {
    gpu::Shader shader;
    return shader.allocate(outputs, true) + shader.stage;
}

#elif defined(LOADER)

__attribute__((noipa)) static int compile_stage(unsigned stage) {
    return driver_compile(stage + 3) + 1;
}

int loader_link_program(unsigned stages) {
    return compile_stage(stages) + 1;
}

#else

int main() {
    return loader_link_program(2);
}

#endif
