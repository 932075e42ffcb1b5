// The collector keeps preempting a goroutine that calls a leaf, often at the leaf's very start.
package main

import "runtime"

//go:noinline
func leaf(x int) int { return x*3 + 1 }

func main() {
	done := make(chan int)
	go func() {
		sum := 0
		for i := 0; i < 1000000; i++ {
			sum = leaf(sum)
		}
		done <- sum
	}()
	go func() {
		for {
			runtime.GC()
		}
	}()
	println(<-done)
}
