// Loops that only a signal can preempt, on small stacks, under the collector; a recovered fault.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
)

func work(rounds int, results chan<- uint32) {
	sum := uint32(0)
	for i := 0; i < rounds; i++ {
		sum = sum*31 + uint32(i)
	}
	results <- sum
}

func fault(pointer *int) (caught bool) {
	defer func() { caught = recover() != nil }()
	return *pointer > 0
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	results := make(chan uint32)
	for i := 0; i < 3; i++ {
		go work(rounds+i, results)
	}
	for i := 0; i < 5; i++ {
		runtime.GC()
	}
	fmt.Println(<-results+<-results+<-results, fault(nil), exec.Command("true").Run())
}
