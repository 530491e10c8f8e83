package meter

import (
	"slices"

	"github.com/wasmeval/wasmeval/engine/wasmbin"
)

// Costs are in ticks, so that instructions which compile to little or nothing
// can cost less than one unit of fuel. They are listed in docs/limits.md.
const (
	tick = 1
	unit = 4 * tick

	// slack is the most that is paid ahead for a branch that may not be taken.
	slack = 32 * unit
	// loopSlack is the same for the way out of a loop, which every turn would pay.
	loopSlack = 6 * unit
	// maxUnchecked is the most work along any path between two checks in one function.
	maxUnchecked = 2_000 * unit
	// maxUncheckedLeaf is the most work that a function may do with no check of its own.
	maxUncheckedLeaf = 200 * unit

	loopCost  = 4 * unit
	callCost  = 12 * unit
	hostCost  = 200 * unit
	floatCost = 4 * unit

	// bulkBytesShift makes copying or filling two bytes cost one unit.
	bulkBytesShift = 1
)

// charge takes fuel. A checked one also calls the host if the slice is used up.
type charge struct {
	fuel    int64
	checked bool
}

// debt is the work on the costliest path from some point to the next charge,
// and to the next check.
type debt struct{ unpaid, unchecked int64 }

func (d debt) plus(ticks int64) debt { return debt{d.unpaid + ticks, d.unchecked + ticks} }

func (d debt) or(other debt) debt {
	return debt{max(d.unpaid, other.unpaid), max(d.unchecked, other.unchecked)}
}

func (d *debt) pay(checked bool) charge {
	paid := charge{(d.unpaid + unit - 1) / unit, checked}
	if d.unpaid = 0; checked {
		d.unchecked = 0
	}
	return paid
}

// planCharges walks the code backwards to find the charge on entry and those
// after each instruction. Each pays ahead for the costliest path to the next,
// which takes far fewer charges than one per basic block.
func (f *function) planCharges(flow *flow) (entry charge, charges []charge) {
	type label struct{ target, otherwise debt }
	var labels []label
	target := func(depth uint32) debt { return labels[len(labels)-1-int(depth)].target }

	charges = make([]charge, len(f.instrs))
	var owed debt
	for i, in := range slices.Backward(f.instrs) {
		switch {
		case in.Op == wasmbin.Loop:
			owed = owed.plus(loopCost)
			charges[i] = owed.pay(true)
		case owed.unchecked > maxUnchecked:
			charges[i] = owed.pay(true)
		case owed.unpaid > loopSlack && in.Op == wasmbin.End && flow.block(in.Opener).leavesLoop,
			owed.unpaid > slack && startsPath(&in, flow):
			charges[i] = owed.pay(false)
		}

		switch in.Op {
		case wasmbin.End:
			// Each value that differs between the ways into a label is moved on the way.
			block := flow.block(in.Opener)
			moves := block.moves() * 2 * tick
			if block.isLoop {
				labels = append(labels, label{target: debt{}.plus(moves)})
			} else {
				owed = owed.plus(moves)
				labels = append(labels, label{owed, owed})
			}
		case wasmbin.Else:
			labels[len(labels)-1].otherwise, owed = owed, target(0)
		case wasmbin.If:
			owed, labels = owed.or(labels[len(labels)-1].otherwise), labels[:len(labels)-1]
		case wasmbin.Loop:
			owed, labels = target(0), labels[:len(labels)-1]
		case wasmbin.Block:
			labels = labels[:len(labels)-1]
		case wasmbin.Br:
			owed = target(in.Index)
		case wasmbin.BrIf:
			owed = owed.or(target(in.Index))
		case wasmbin.BrTable:
			owed = debt{}
			for _, depth := range in.Labels {
				owed = owed.or(target(depth))
			}
		case wasmbin.Return:
			owed = labels[0].target
		case wasmbin.Unreachable:
			owed = debt{}
		}
		owed = owed.plus(f.cost(&in))
	}
	owed = owed.plus(int64(len(f.locals)) * tick)
	return owed.pay(owed.unchecked > maxUncheckedLeaf), charges
}

// startsPath reports whether a branch can lead to the code after the instruction.
func startsPath(in *wasmbin.Instr, flow *flow) bool {
	return in.Op == wasmbin.If || in.Op == wasmbin.Else || in.Op == wasmbin.BrIf ||
		in.Op == wasmbin.End && flow.block(in.Opener).ways > 0
}

// cost roughly follows an instruction's latency, so that a unit of fuel takes
// about as long whatever it is spent on.
func (f *function) cost(in *wasmbin.Instr) int64 {
	op := in.Op
	values := int64(in.Pops) + int64(in.Pushes)
	switch op {
	case wasmbin.Nop, wasmbin.Block, wasmbin.Loop:
		// A switch opens a block for each of its cases, and they compile to nothing.
		return 0
	case wasmbin.Else, wasmbin.End, wasmbin.Drop,
		wasmbin.LocalGet, wasmbin.LocalSet, wasmbin.LocalTee, wasmbin.I32Const, wasmbin.I64Const,
		wasmbin.I32WrapI64, wasmbin.I64ExtendI32U:
		return tick
	case wasmbin.Call:
		if int(in.Index) < len(f.guest.Imports) {
			return hostCost + values*unit
		}
		return callCost + values*unit
	case wasmbin.CallIndirect:
		return 2*callCost + values*unit
	case wasmbin.MemoryCopy, wasmbin.MemoryFill, wasmbin.MemoryInit:
		return 3 * callCost
	case wasmbin.MemoryGrow:
		return 3 * hostCost
	case wasmbin.BrTable:
		return 6 * unit
	case wasmbin.I32Mul, wasmbin.I64Mul:
		return 2 * unit
	case wasmbin.F32Div, wasmbin.F64Div, 0x91, 0x9f, 0xfde3, 0xfde7, 0xfdef, 0xfdf3: // and square roots
		return 16 * unit
	}
	switch {
	case op.AccessesMemory():
		return 2 * unit
	case isDivision(op):
		return 16 * unit
	case within(op, 0x8b, 0xbf), op > 0xff: // floats, conversions and vectors
		return floatCost
	}
	return unit
}
