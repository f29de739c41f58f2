package main

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
)

type cart struct{ items []string }

//go:noinline
func rest() int {
	runtime.LockOSThread()
	fmt.Println(syscall.Gettid())
	count, _ := syscall.Read(0, make([]byte, 1))
	return count
}

func inlined() int {
	return rest() + 1
}

//go:noinline
func (c *cart) price(name string, count int) (int, error) {
	return inlined() + len(c.items) + len(name) + count, nil
}

var kept []byte

//go:noinline
func busy() {
	for size := rest(); ; size = size%100000 + 4099 {
		kept = make([]byte, size)
	}
}

func main() {
	done := make(chan bool)
	go func() {
		if len(os.Args) > 1 {
			busy()
		}
		(&cart{}).price("a", 1)
		done <- true
	}()
	<-done
}
