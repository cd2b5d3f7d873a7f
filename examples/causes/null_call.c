// A callback that was never set.
//
// signal: SIGSEGV SEGV_MAPERR 0x0
// cause: null-pointer
// no-finding: bad-jump stack-smashing
// brief: Null pointer: main * called `on_finish`, a function pointer that is NULL
void (*on_finish)(void);

int main(void) {
    on_finish();
}
