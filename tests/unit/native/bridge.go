package main

// #include "rest.h"
// void in_c(void) { rest(); AFTERWARDS(); }
import "C"

func main() {
	C.in_c()
}
