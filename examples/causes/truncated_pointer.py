# ctypes takes a function without `restype` to return an int, and so cuts its pointer in half.
#
# library: libsession.so from session.c
# signal: SIGSEGV
# cause: truncated-pointer
# no-finding: bit-flip wild-pointer
# brief: declare `argtypes` and `restype`
import ctypes

r"""--- session.c
static int session;

int *session_open(void) { return &session; }
int session_state(int *session) { return *session; }
---"""

library = ctypes.CDLL("./libsession.so")
library.session_state(library.session_open())
