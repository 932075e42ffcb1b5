// call_cgo CASE: reaches `spin` and `churn` through Go's changes of stack, inside `inside` and outside.
package main

/*
#include <pthread.h>

extern void calledBack(int);

__attribute__((noinline)) static void churn(void)
{
	for (volatile int i = 0; i < 100000; i++)
		;
}

__attribute__((noinline)) static void in_c(int panics)
{
	churn();
	calledBack(panics);
	churn();
	__asm__ volatile("");
}

static void *in_thread(void *unused)
{
	in_c(0);
	return unused;
}

static void by_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
}
*/
import "C"

import (
	"os"
	"runtime"
	"time"
)

//go:noinline
func spin() (sum int) {
	for i := 0; i < 1000000; i++ {
		sum += i ^ sum
	}
	return
}

//go:noinline
func descend(depth int) int {
	var room [64]int
	if depth == 0 {
		runtime.Gosched()
		return spin()
	}
	room[depth%64] = descend(depth - 1)
	return room[depth%61]
}

//go:noinline
func inGo(panics bool) {
	allocates()
	descend(100)
	if panics {
		panic("through C")
	}
	spin()
}

//export calledBack
func calledBack(panics C.int) {
	inGo(panics != 0)
}

// A large block and the time both come from the system stack.
//
//go:noinline
func allocates() {
	runtime.KeepAlive(make([]byte, 40000+time.Now().Nanosecond()%2))
}

// The collector shrinks the stack while the goroutine helps it, on the system stack.
//
//go:noinline
func shrinks() {
	for i := 0; i < 30; i++ {
		grow(400)
		for j := 0; j < 100; j++ {
			allocates()
		}
	}
}

//go:noinline
func grow(depth int) int {
	var room [64]int
	if depth > 0 {
		room[depth%64] = grow(depth - 1)
	}
	return room[depth%61]
}

//go:noinline
func recovers() {
	defer func() { _ = recover() }()
	C.in_c(1)
}

//go:noinline
func inside(name string) {
	switch name {
	case "system":
		allocates()
	case "shrink":
		shrinks()
	case "callback":
		C.in_c(0)
	case "panic":
		recovers()
	case "thread":
		C.by_thread()
	}
	spin()
}

func main() {
	done := make(chan int)
	for i := 0; i < 4; i++ {
		go func() {
			inside(os.Args[1])
			done <- spin()
		}()
	}
	for i := 0; i < 4; i++ {
		<-done
	}
}
