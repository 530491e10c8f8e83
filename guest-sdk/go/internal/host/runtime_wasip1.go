package host

import (
	"runtime"
	"unsafe"
)

// The runtime exports none of this, so packs link with -checklinkname=0.

// Main runs the program's main function, which a reactor otherwise never does.
//
//go:linkname Main main.main
func Main()

//go:linkname pin runtime.procPin
func pin() int

//go:linkname unpin runtime.procUnpin
func unpin()

//go:linkname maxStackBytes runtime.maxstacksize
var maxStackBytes uintptr

func init() {
	// By default a stack may grow to 1 GB, so endless recursion would run out of memory or fuel first.
	maxStackBytes = 4 << 20
}

// Settle does once, before the snapshot, what every attempt would otherwise
// repeat: growing the heap, collecting garbage and filling the allocator's caches.
func Settle() {
	const headroom, cachedSizes = 256 << 10, 1024
	kept = make([]byte, headroom)
	kept = nil
	runtime.GC()
	for size := 8; size <= cachedSizes; size += 8 * (1 + size/256) {
		kept = make([]byte, size)
		kept = make([]*byte, size/8)
	}
	checkReseed()
}

// kept forces an allocation onto the heap.
var kept any

// generator begins as runtime.globalRand does. A thread is seeded from its next four words.
//
//go:linkname generator runtime.globalRand
var generator struct {
	_    uintptr
	_    [32]byte
	next [4]uint64
}

//go:linkname thread runtime.m0
var thread byte

//go:linkname seedThread runtime.mrandinit
func seedThread(thread *byte)

//go:linkname random runtime.rand
func random() uint64

// Reseed restarts the generator behind math/rand, math/rand/v2, select and the
// order of maps, whose state is in the snapshot.
func Reseed(seed [4]uint32) {
	for i, word := range seed {
		generator.next[i] = uint64(word)
	}
	seedThread(&thread)
}

// checkReseed refuses a Go release whose generator is laid out differently.
func checkReseed() {
	draw := func(seed uint32) uint64 {
		Reseed([4]uint32{seed})
		return random()
	}
	if first, other, again := draw(1), draw(2), draw(1); first == other || first != again {
		panic("wasmeval cannot seed the random numbers of " + runtime.Version() + "; build with Go 1.26")
	}
}

// labels holds groups in a goroutine's profiling labels, the one thing that new
// goroutines inherit. To the runtime it reads as an empty list of labels.
type labels struct {
	_      []struct{}
	groups []string
}

//go:linkname getLabels runtime/pprof.runtime_getProfLabel
func getLabels() unsafe.Pointer

//go:linkname setLabels runtime/pprof.runtime_setProfLabel
func setLabels(unsafe.Pointer)

// Groups returns the goroutine's groups.
func Groups() []string {
	if current := (*labels)(getLabels()); current != nil {
		return current.groups
	}
	return nil
}

// SetGroups sets the groups of this goroutine, and of those that it starts.
func SetGroups(groups []string) { setLabels(unsafe.Pointer(&labels{groups: groups})) }
