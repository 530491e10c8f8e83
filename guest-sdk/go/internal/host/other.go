//go:build !wasip1

package host

import "github.com/wasmeval/wasmeval/guest-sdk/go/internal/codec"

// Outside Wasm the SDK only has to compile, so that editors and go vet work.

const misplaced = "evals do not run natively: use `wasmeval run`"

func exchange(Function, []byte) codec.Raw { panic(misplaced) }

// Main runs the program's main function.
func Main() { panic(misplaced) }

// Settle readies the heap for the snapshot.
func Settle() { panic(misplaced) }

// Reseed restarts the runtime's random numbers.
func Reseed([4]uint32) { panic(misplaced) }

// Groups returns the goroutine's groups.
func Groups() []string { panic(misplaced) }

// SetGroups sets the groups of this goroutine, and of those that it starts.
func SetGroups([]string) { panic(misplaced) }
