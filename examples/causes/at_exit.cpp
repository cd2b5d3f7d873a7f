// A static object's destructor uses what another has already released.
//
// signal: SIGSEGV
// cause: null-pointer
// finding: at-exit
// no-finding: during-library-load
static int total, *counter = &total;

static struct Log {
    ~Log() { ++*counter; }
} log;

static struct Counters {
    ~Counters() { counter = nullptr; }
} counters;

int main() {}
