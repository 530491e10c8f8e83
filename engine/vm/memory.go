package vm

import (
	"context"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/wasmeval/wasmeval/engine/vm/internal/memory"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

// linearMemory backs a module's memory. wazero takes the memory's size from the
// slice that Reallocate returns, so the size is ours to restore.
type linearMemory struct {
	owner *instance
	pages memory.Linear
	bytes []byte
	// startSize is the size in the snapshot.
	startSize int
	// growable is false while wazero is to be given bytes, whatever it asks for.
	growable bool
}

func (in *instance) newMemory(template *memory.Template) (*linearMemory, error) {
	pages, err := template.Clone(int(in.limits.Get(limits.Memory)))
	if err != nil {
		return nil, hostOutOfMemory(err)
	}
	m := &linearMemory{owner: in, pages: pages, startSize: len(template.Bytes)}
	if m.bytes, err = pages.Resize(m.startSize); err != nil {
		_ = pages.Close()
		return nil, hostOutOfMemory(err)
	}
	return m, nil
}

// hostOutOfMemory stops the run, as it says nothing about the eval.
func hostOutOfMemory(cause error) error {
	return fault.New(fault.Memory, "the system refused memory for the pack: %w", cause).WithHint("lower --concurrency or --memory").AsFatal()
}

// withMemories gives each module that is instantiated under the context the next memory.
func withMemories(ctx context.Context, memories ...*linearMemory) context.Context {
	return experimental.WithMemoryAllocator(ctx, experimental.MemoryAllocatorFunc(func(_, _ uint64) experimental.LinearMemory {
		next := memories[0]
		memories = memories[1:]
		return next
	}))
}

// Reallocate is called by wazero at instantiation, and then for each memory.grow.
// It must leave the fuel global alone, as compiled code holds that in a register.
func (m *linearMemory) Reallocate(size uint64) []byte {
	if m.growable {
		in, growth := m.owner, size-uint64(len(m.bytes))
		in.checkMemory(growth)
		in.claimHostMemory(growth)
		grown, err := m.pages.Resize(int(size))
		if err != nil {
			in.Abort(hostOutOfMemory(err))
		}
		m.bytes = grown
	}
	m.growable = true
	if m.bytes == nil {
		return []byte{}
	}
	return m.bytes
}

// Free does nothing: wazero may call it too early or never, so the instance frees its memories.
func (*linearMemory) Free() {}

func (m *linearMemory) reset(view api.Memory) bool {
	grown := len(m.bytes) > m.startSize
	err := m.pages.Reset()
	if err == nil {
		m.bytes, err = m.pages.Resize(m.startSize)
	}
	if err != nil || !grown {
		return err == nil
	}
	// Growing is the one way to make wazero ask for the slice again.
	m.growable = false
	_, shrunk := view.Grow(1)
	return shrunk
}

func (in *instance) memoryBytes() uint64 {
	size := len(in.memory.bytes)
	if in.kernel != nil {
		size += len(in.kernel.memory.bytes)
	}
	return uint64(size)
}

func (in *instance) checkMemory(growth uint64) {
	if growth > in.limits.Get(limits.Memory)-in.memoryBytes() {
		in.Abort(in.limits.Exceeded(limits.Memory))
	}
}

// Bytes is a view of the guest's memory, valid until it grows.
func (in *instance) Bytes(pointer uint32, length uint64) []byte {
	end := uint64(pointer) + length
	if end > uint64(len(in.memory.bytes)) {
		in.Abort(fault.New(fault.Guest, "the pack passed the host a range outside its memory"))
	}
	return in.memory.bytes[pointer:end:end]
}
