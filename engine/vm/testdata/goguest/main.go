//go:build wasip1

// Command goguest exercises the standard toolchain's runtime. Its input names what it does.
package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"runtime"
	"time"
	"unsafe"
)

//go:wasmimport wasmeval read
func read(pointer unsafe.Pointer)

//go:wasmimport wasmeval output
func output(pointer unsafe.Pointer, length int32)

var (
	calls   int
	kept    [][]byte
	started = time.Now()
)

//go:wasmexport wasmeval_list
func list(int32) {
	listing := []byte(`{"evals":[]}`)
	runtime.GC()
	output(unsafe.Pointer(&listing[0]), int32(len(listing)))
}

func recurse(depth int) int { return recurse(depth+1) + 1 }

//go:wasmexport wasmeval_run
func run(length int32) {
	input := make([]byte, length)
	read(unsafe.Pointer(&input[0]))
	calls++
	switch string(input) {
	case "state":
		kept = append(kept, make([]byte, 20<<20))
		fmt.Println(calls, len(kept))
	case "random":
		fmt.Println(rand.Text())
	case "sleep":
		time.Sleep(24 * time.Hour)
		fmt.Println(time.Now().UTC().Format(time.DateTime), time.Since(started).Truncate(time.Second))
	case "world":
		_, err := os.ReadFile("/etc/hostname")
		line, _ := os.Stdin.Read(make([]byte, 1))
		fmt.Println(len(os.Args), len(os.Environ()), err != nil, line)
	case "panic":
		panic("boom")
	case "spin":
		for {
		}
	case "hog":
		for {
			kept = append(kept, make([]byte, 1<<20))
		}
	case "recurse":
		recurse(0)
	}
}

func main() {}
