package vm

import (
	"runtime"

	"github.com/wasmeval/wasmeval/engine/meter"
	"github.com/wasmeval/wasmeval/engine/wasmbin"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

const (
	// sliceFuel lasts about a millisecond. Go cannot interrupt a guest within a slice.
	sliceFuel = 16_000_000
	// callFuel is charged for each call to an import, and a unit for every bytesPerFuel copied.
	callFuel     = 100
	bytesPerFuel = 2
	pageFuel     = 8192

	// firstStack is the native stack that a call has without asking.
	firstStack = 1 << 20
	// stackCost allows for wazero doubling a stack, and for the copies that it leaves behind.
	stackCost = 4
)

func meterFunction(name string) (hostFunction, bool) {
	switch name {
	case meter.Refuel:
		return hostFunction{":", func(in *instance, _ []uint64) { in.refuel() }}, true
	case meter.Grow:
		return hostFunction{"i:", func(in *instance, stack []uint64) { in.beforeGrow(uint64(uint32(stack[0]))) }}, true
	case meter.Overflow:
		return hostFunction{":", func(in *instance, _ []uint64) { in.extendStack() }}, true
	}
	return hostFunction{}, false
}

// setFuel gives the guest at most this much, and never more than the tank holds.
func (in *instance) setFuel(fuel int64) {
	in.slice = int64(min(uint64(fuel), in.tank.Left()))
	in.fuel.Set(uint64(in.slice))
}

// settle charges the tank for what the guest has used of its slice.
func (in *instance) settle() error {
	left := int64(in.fuel.Get())
	used := in.slice - left
	in.slice = left
	return in.tank.Charge(uint64(used))
}

// pause brings the tank up to date, and returns what is left of the slice.
func (in *instance) pause() int64 {
	if err := in.settle(); err != nil {
		in.Abort(err)
	}
	in.checkContext()
	return max(in.slice, 0)
}

func (in *instance) refuel() {
	in.pause()
	// Without this, each spinning guest would hold up the others for 10 ms or more.
	runtime.Gosched()
	in.setFuel(sliceFuel)
}

// Spend charges for work that the host is about to do.
func (in *instance) Spend(fuel uint64) {
	left := int64(in.fuel.Get()) - int64(fuel)
	in.fuel.Set(uint64(left))
	if left < 0 {
		in.refuel()
	}
}

// beforeGrow ends the call where memory.grow would fail, so that the guest cannot carry on.
func (in *instance) beforeGrow(pages uint64) {
	in.checkMemory(pages * wasmbin.PageSize)
	if most := uint64(in.program.MaxPages); uint64(len(in.memory.bytes))/wasmbin.PageSize+pages > most {
		in.Abort(fault.New(fault.Memory, "reached the pack's own memory maximum of %s", limits.Memory.Format(most*wasmbin.PageSize)).
			WithHint("link the module with a larger maximum, or none"))
	}
	in.Spend(callFuel + pages*pageFuel)
}

func (in *instance) extendStack() {
	left := int64(in.stack.Get())
	needed, room := uint64(-left), in.limits.Get(limits.Stack)-in.stackGiven
	if needed > room {
		in.Abort(in.limits.Exceeded(limits.Stack))
	}
	extra := min(max(needed, in.stackGiven), room)
	in.claimHostMemory(extra * stackCost)
	in.stackGiven += extra
	in.stack.Set(uint64(left) + extra)
}
