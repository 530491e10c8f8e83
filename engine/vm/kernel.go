package vm

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/tetratelabs/wazero/api"

	"github.com/wasmeval/wasmeval/engine/vm/internal/memory"
	"github.com/wasmeval/wasmeval/engine/wasmbin"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const (
	mostLiveBlocks = 1 << 18
	// The kernel finds a block by walking all those before it, live or freed.
	blockWalkFuel = 16
	blockHeader   = 12

	mostVarBytes = 1 << 20
	varOverhead  = 64

	mostErrorBytes = 8 << 10
)

// emptyKernel is the kernel's initial memory. It sets itself up on finding zeros.
var emptyKernel = sync.OnceValue(func() *memory.Template { return memory.NewTemplate(1 << 20) })

// kernel guards a plugin's Extism kernel, which is unmetered and keeps its list
// of blocks in memory that a plugin could overwrite. The kernel still places
// the blocks, but a plugin reaches only the contents of those that are live.
type kernel struct {
	owner  *instance
	memory *linearMemory
	module api.Module

	allocFunction, freeFunction, resetFunction api.Function

	// blocks mirrors the kernel's list, in order of offset. A freed block has no length.
	blocks []extent
	live   int
	// recent is the block last reached, as plugins copy eight bytes at a time.
	recent extent

	input, output, failure extent
	vars                   map[string][]byte
	varBytes               int
}

type extent struct{ offset, length uint64 }

func (e extent) holds(offset, length uint64) bool {
	return offset >= e.offset && length <= e.length && offset-e.offset <= e.length-length
}

func (in *instance) addKernel() error {
	kernelMemory, err := in.newMemory(emptyKernel())
	if err == nil {
		in.kernel = &kernel{owner: in, memory: kernelMemory}
	}
	return err
}

func (k *kernel) attach(module api.Module) {
	k.module = module
	k.allocFunction = module.ExportedFunction("alloc")
	k.freeFunction = module.ExportedFunction("free")
	k.resetFunction = module.ExportedFunction("reset")
}

func (k *kernel) begin() {
	k.vars, k.varBytes = maps.Clone(k.owner.snapshot.Vars), 0
	for name, value := range k.vars {
		k.varBytes += varSize(name, value)
	}
}

func (k *kernel) reset() bool {
	const mostKeptBlocks = 1 << 10
	k.forgetBlocks()
	if cap(k.blocks) > mostKeptBlocks {
		k.blocks = nil
	}
	k.vars = nil
	return k.memory.reset(k.module.Memory())
}

func (k *kernel) close() error {
	var err error
	if k.module != nil {
		err = k.module.Close(k.owner.self)
	}
	return errors.Join(err, k.memory.pages.Close())
}

// enter calls an export as go-sdk does, but without its allocations.
func (k *kernel) enter(export string, input []byte) {
	in := k.owner
	k.input = extent{k.put(input), uint64(len(input))}
	status := int32(in.invoke(export, 0))
	if text := k.view(k.failure); len(text) > 0 {
		in.Abort(fault.New(fault.Guest, "%s", text[:min(len(text), mostErrorBytes)]))
	}
	if status != 0 {
		in.Abort(fault.New(fault.Guest, "the pack's %s returned %d", export, status))
	}
	in.checkMessage(k.output.length)
	in.output = bytes.Clone(k.view(k.output))
}

func (k *kernel) view(e extent) []byte {
	return k.memory.bytes[e.offset : e.offset+e.length : e.offset+e.length]
}

func (k *kernel) find(offset uint64) (index int, found bool) {
	return slices.BinarySearchFunc(k.blocks, offset, func(block extent, offset uint64) int {
		return cmp.Compare(block.offset, offset)
	})
}

// contents returns the live block that starts at the offset, or else nothing.
func (k *kernel) contents(offset uint64) []byte {
	if index, found := k.find(offset); found {
		return k.view(k.blocks[index])
	}
	return nil
}

// checked ends the call unless the range is empty or lies within one live block.
func (k *kernel) checked(offset, length uint64) extent {
	if length == 0 {
		return extent{}
	}
	if !k.recent.holds(offset, length) {
		index, found := k.find(offset)
		if !found {
			index--
		}
		if index < 0 || !k.blocks[index].holds(offset, length) {
			k.owner.Abort(fault.New(fault.Guest, "the pack reached outside its live Extism memory blocks"))
		}
		k.recent = k.blocks[index]
	}
	return extent{offset, length}
}

func (k *kernel) load(offset, size uint64) uint64 {
	var word [8]byte
	copy(word[:], k.view(k.checked(offset, size)))
	return binary.LittleEndian.Uint64(word[:])
}

func (k *kernel) store(offset, size, value uint64) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], value)
	copy(k.view(k.checked(offset, size)), word[:])
}

// loadInput reads zero beyond the input, as the kernel does.
func (k *kernel) loadInput(index, size uint64) uint64 {
	if !(extent{0, k.input.length}).holds(index, size) {
		return 0
	}
	return k.load(k.input.offset+index, size)
}

func (k *kernel) alloc(length uint64) uint64 {
	in := k.owner
	if length == 0 {
		return 0
	}
	if k.live == mostLiveBlocks {
		in.Abort(fault.New(fault.Memory, "reached the limit of %d live Extism memory blocks", mostLiveBlocks).
			WithHint("free each block once it has been read"))
	}
	sizeBefore := uint64(len(k.memory.bytes))
	// The kernel would cut a huge length to 32 bits.
	in.checkMemory(length - min(length, sizeBefore))
	offset := in.callFunction(k.allocFunction, length)
	if !(extent{blockHeader, uint64(len(k.memory.bytes)) - blockHeader}).holds(offset, length) {
		in.Abort(fault.New(fault.Memory, "the Extism kernel cannot place a block of %d bytes", length))
	}
	index, reused := k.find(offset)
	if growth := uint64(len(k.memory.bytes)) - sizeBefore; growth > 0 || index < len(k.blocks) {
		in.Spend(blockWalkFuel*uint64(index) + growth/wasmbin.PageSize*pageFuel)
	}
	if !reused {
		k.blocks = slices.Insert(k.blocks, index, extent{offset: offset})
	}
	k.blocks[index].length = length
	k.live++
	return offset
}

// free ignores what is not a live block, as the kernel does.
func (k *kernel) free(offset uint64) {
	index, found := k.find(offset)
	if !found || k.blocks[index].length == 0 {
		return
	}
	k.owner.Spend(blockWalkFuel * uint64(index))
	k.owner.callFunction(k.freeFunction, offset)
	k.blocks[index].length, k.recent = 0, extent{}
	k.live--
	if k.input.offset == offset {
		k.input.length = 0
	}
}

func (k *kernel) freeAll() {
	k.owner.Spend(uint64(len(k.memory.bytes)) / bytesPerFuel)
	k.owner.callFunction(k.resetFunction, 0)
	k.forgetBlocks()
}

func (k *kernel) forgetBlocks() {
	k.blocks, k.live = k.blocks[:0], 0
	k.recent, k.input, k.output, k.failure = extent{}, extent{}, extent{}, extent{}
}

// put copies data into a new block.
func (k *kernel) put(data []byte) uint64 {
	k.owner.Spend(uint64(len(data)) / bytesPerFuel)
	offset := k.alloc(uint64(len(data)))
	copy(k.memory.bytes[offset:], data)
	return offset
}

// message returns the contents of a block that the plugin has passed to the host.
func (k *kernel) message(offset uint64) []byte {
	contents := k.contents(offset)
	if len(contents) == 0 && offset != 0 {
		k.owner.Abort(fault.New(fault.Guest, "the pack passed the host an offset that is not a live Extism memory block"))
	}
	k.owner.checkMessage(uint64(len(contents)))
	return contents
}

// take frees a block, whose contents stay valid until the next is allocated.
func (k *kernel) take(offset uint64) []byte {
	contents := k.message(offset)
	k.free(offset)
	return contents
}

func varSize(name string, value []byte) int { return len(name) + len(value) + varOverhead }

func (k *kernel) setVar(nameOffset, valueOffset uint64) {
	name, value := string(k.take(nameOffset)), k.take(valueOffset)
	if old, set := k.vars[name]; set {
		k.varBytes -= varSize(name, old)
		delete(k.vars, name)
	}
	if valueOffset == 0 {
		return
	}
	if k.varBytes += varSize(name, value); k.varBytes > mostVarBytes {
		k.owner.Abort(fault.New(fault.Quota, "reached the limit of 1MiB of Extism variables").WithHint("keep the data in the plugin's own memory"))
	}
	if k.vars == nil {
		k.vars = map[string][]byte{}
	}
	k.vars[name] = bytes.Clone(value)
}
