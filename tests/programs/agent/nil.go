// Go turns a nil dereference into SIGSEGV, here also in a thread that C made with every signal blocked.
package main

/*
#include <pthread.h>
#include <signal.h>
extern void dereference(void);
static void *work(void *unused) {
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, 0);
	dereference();
	return 0;
}
static void in_thread(void) {
	pthread_t thread;
	pthread_create(&thread, 0, work, 0);
	pthread_join(thread, 0);
}
*/
import "C"
import "fmt"

var pointer *int
var caught int

//export dereference
func dereference() {
	defer func() {
		if recover() != nil {
			caught++
		}
	}()
	*pointer = 1
}

func main() {
	for i := 0; i < 50; i++ {
		dereference()
		C.in_thread()
	}
	fmt.Println("caught", caught)
}
