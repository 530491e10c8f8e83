package vm

import (
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sync/semaphore"

	"github.com/wasmeval/wasmeval/hostfns/limits"
)

// ownGrowth is what a call may grow by before it draws on the budget.
const ownGrowth = 2 << 20

// budget shares the host's memory between calls, so that limits times
// concurrency cannot exhaust it. A call grows into the common part while that
// lasts. Then it waits for enough of the reserve to reach its limits, and so
// never waits again: whoever holds the reserve can always finish.
type budget struct {
	total           uint64
	common, reserve *semaphore.Weighted
}

// The parts of the host's memory that snapshots, the common part and the reserve may take.
const (
	imagesShare  = 2
	commonShare  = 16
	reserveShare = 16
)

func newBudget(total uint64) *budget {
	return &budget{
		total:   total,
		common:  semaphore.NewWeighted(int64(total / commonShare)),
		reserve: semaphore.NewWeighted(int64(total / reserveShare)),
	}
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
	return int(max(b.total/imagesShare/(uint64(imageBytes)+ownGrowth+2*firstStack), 1))
}

// claim is one call's part of the budget.
type claim struct {
	grown           uint64
	common, reserve int64
}

// claimHostMemory waits until the host can bear the growth.
func (in *instance) claimHostMemory(growth uint64) {
	b, c := in.budget, &in.claim
	c.grown += growth
	missing := int64(c.grown) - ownGrowth - c.common
	if missing <= 0 || c.reserve > 0 {
		return
	}
	if b.common.TryAcquire(missing) {
		c.common += missing
		return
	}
	most := in.limits.Get(limits.Memory) + stackCost*in.limits.Get(limits.Stack)
	weight := int64(min(most, b.total/reserveShare))
	if err := b.reserve.Acquire(in.ctx, weight); err != nil {
		in.Abort(err)
	}
	c.reserve = weight
}

func (b *budget) release(c *claim) {
	if c.common > 0 {
		b.common.Release(c.common)
	}
	if c.reserve > 0 {
		b.reserve.Release(c.reserve)
	}
	*c = claim{}
}
