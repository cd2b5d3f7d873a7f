// Go recovers from its own faults, but ends the process by a raw system call when C code has one.
package main

/*
__attribute__((noinline)) static void fault_in_c(void) { *(volatile int *)16 = 1; }
*/
import "C"
import "fmt"

//export Recover
func Recover() {
	defer func() { fmt.Println("recovered:", recover() != nil) }()
	var pointer *int
	*pointer = 1
}

//export Crash
func Crash() { C.fault_in_c() }

func main() {
	Recover()
	Crash()
}
