package vm

import (
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/wasmeval/wasmeval/hostfns/limits"
)

const (
	// ownGrowth is what a call may grow by before it draws on the budget.
	ownGrowth = 2 << 20
	// heapCost allows for the copies that are made of a message, and for garbage.
	heapCost = 4
	// mostInstances keeps their mappings well within the 65,530 that Linux allows a process.
	mostInstances = 4096
)

// budget shares the host's memory between calls, so that limits times
// concurrency cannot exhaust it. A call grows into the common part while that
// lasts. Then it takes enough of the reserve to reach its limits, and so never
// waits again: whoever holds some reserve can finish, and others wait for that.
type budget struct {
	total uint64

	mutex sync.Mutex
	free  portion
	// freed is closed by the next release. It is nil while nobody waits.
	freed chan struct{}
}

type portion struct{ common, reserve uint64 }

// The parts of the host's memory that snapshots, the common part and the reserve may take.
const (
	imagesShare  = 2
	commonShare  = 16
	reserveShare = 16
)

func newBudget(total uint64) *budget {
	return &budget{total: total, free: portion{total / commonShare, total / reserveShare}}
}

// hostBudget is shared by every image in the process.
var hostBudget = sync.OnceValue(func() *budget {
	const assumed = 4 << 30
	total, err := memlimit.FromSystem()
	if err != nil {
		total = assumed
	}
	if allowed, err := memlimit.FromCgroup(); err == nil {
		total = min(total, allowed)
	}
	return newBudget(total)
})

// concurrency assumes that every call writes to all of its image.
func (b *budget) concurrency(imageBytes int) int {
	each := uint64(imageBytes) + ownGrowth + 2*firstStack
	return int(min(max(b.total/imagesShare/each, 1), mostInstances))
}

// claim is one call's growth, and its part of the budget.
type claim struct {
	grown uint64
	held  portion
}

// claimHostMemory waits until the host can bear the growth.
func (in *instance) claimHostMemory(growth uint64) {
	if err := in.awaitBudget(growth); err != nil {
		in.Abort(err)
	}
}

// awaitRoom is for the host's own messages and records.
func (in *instance) awaitRoom(bytes uint64) error { return in.awaitBudget(bytes * heapCost) }

func (in *instance) awaitBudget(growth uint64) error {
	c := &in.claim
	if c.grown += growth; c.grown <= ownGrowth || c.held.reserve > 0 {
		return nil
	}
	most := in.limits.Get(limits.Memory) + stackCost*in.limits.Get(limits.Stack) + heapCost*in.limits.Get(limits.RecordBytes)
	for freed := in.budget.cover(c, most); freed != nil; freed = in.budget.cover(c, most) {
		select {
		case <-freed:
		case <-in.ctx.Done():
			return in.ctx.Err()
		}
	}
	return in.ctx.Err()
}

// cover extends a claim to all of its growth, or else returns a channel to wait on.
func (b *budget) cover(c *claim, most uint64) <-chan struct{} {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if missing := c.grown - ownGrowth - c.held.common; missing <= b.free.common {
		b.free.common -= missing
		c.held.common += missing
		return nil
	}
	if slot := min(most, b.total/reserveShare); slot <= b.free.reserve {
		b.free.reserve -= slot
		c.held.reserve = slot
		return nil
	}
	if b.freed == nil {
		b.freed = make(chan struct{})
	}
	return b.freed
}

func (b *budget) release(c *claim) {
	if c.held == (portion{}) {
		return
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.free.common += c.held.common
	b.free.reserve += c.held.reserve
	c.held = portion{}
	if b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}
