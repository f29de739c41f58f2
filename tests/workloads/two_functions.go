// Spends CPU time in two functions, and writes Go's own CPU and heap profiles of that.
//
//	two_functions CPU_PROFILE HEAP_PROFILE
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)

var kept [][]byte

//go:noinline
func large() (sum int) {
	for i := 0; i < 300_000_000; i++ {
		sum += i ^ sum
	}
	return sum
}

//go:noinline
func small() (sum int) {
	kept = append(kept, make([]byte, 8<<20))
	for i := 0; i < 100_000_000; i++ {
		sum += i ^ sum
	}
	return sum
}

func create(path string) *os.File {
	file, err := os.Create(path)
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	if err := pprof.StartCPUProfile(create(os.Args[1])); err != nil {
		panic(err)
	}
	large()
	small()
	pprof.StopCPUProfile()
	runtime.GC()
	if err := pprof.WriteHeapProfile(create(os.Args[2])); err != nil {
		panic(err)
	}
}
