// A function pointer is off by two bytes.
//
// only-on: aarch64
// signal: SIGBUS
// cause: bad-jump
// brief: in the middle of an instruction of check
// no-brief: holds data
static void check(void) {}

int main(void) {
    void (*volatile callback)(void) = (void (*)(void))((char *)check + 2);
    callback();
}
