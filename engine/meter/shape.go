package meter

import (
	"errors"
	"fmt"
	"math"

	"github.com/wasmeval/wasmeval/engine/wasmbin"
)

// wazero's compiler cannot be interrupted, and parts of it are quadratic or worse.
// Costs are in nanoseconds, fitted to the worst code that is known for each term.
// Real programs compile several times faster than their cost.
const (
	maxFrame         = 1 << 20
	maxLiveValues    = 1_000
	maxGrowingCost   = 600e6
	maxSearchingCost = 3e9
	maxModuleCost    = 15e9
)

// compileCost is the work of compiling a function.
type compileCost struct {
	// growing also takes memory, less than a byte for each nanosecond.
	growing int64
	// searching takes only time.
	searching int64
}

func (f *function) checkShape(flow *flow, charges []charge, frame int64) error {
	if frame > maxFrame {
		return fmt.Errorf("its frame may take %d bytes of stack, and the most allowed is %d", frame, maxFrame)
	}
	for i := range flow.blocks {
		if live := flow.blocks[i].live.count(); live > maxLiveValues {
			return fmt.Errorf("it has %d locals in use at a label, and the most allowed is %d", live, maxLiveValues)
		}
	}
	cost := f.compileCost(flow, charges)
	if cost.growing > maxGrowingCost {
		return errors.New("it would take too much memory to compile")
	}
	if cost.searching > maxSearchingCost {
		return errors.New("it would take too long to compile")
	}
	if f.compileTotal += cost.growing + cost.searching; f.compileTotal > maxModuleCost {
		return errors.New("with it, the module would take too long to compile")
	}
	return nil
}

func (f *function) compileCost(flow *flow, charges []charge) compileCost {
	const checkBlocks = 4
	globals := int64(len(f.out.Globals))
	cost := compileCost{growing: 30_000 + 20*globals + 100*int64(len(f.locals))}
	var basicBlocks, loops int64
	inBounds := f.addressesBefore()
	for i := range f.instrs {
		in := &f.instrs[i]
		var made int64
		live := int64(flow.live[i])
		switch op := in.Op; {
		case op == wasmbin.If:
			made = 3
		case op == wasmbin.BrIf:
			made = 2
		case op == wasmbin.Loop:
			made, loops = 1, loops+1
		case op == wasmbin.End:
			if made = 1; flow.block(in.Opener).isLoop {
				loops--
			}
		case op == wasmbin.BrTable:
			cost.growing += int64(len(in.Labels)) * (6_000 + 250*live)
		case op == wasmbin.Call, op == wasmbin.CallIndirect, op == wasmbin.MemoryGrow, within(op, wasmbin.MemoryInit, wasmbin.MemoryFill):
			// Every mutable global is loaded again after a call.
			cost.growing += 300*globals + 800*(int64(in.Pops)+int64(in.Pushes))
		}
		if charges[i].checked {
			made, cost.growing = made+checkBlocks, cost.growing+300*globals
			if !endsStretch(i, in.Op) {
				live = int64(len(f.locals))
			}
		}
		// Each value is looked up in every block that it lives through, again for each loop around.
		lookups := made * (live + int64(in.Height) + 2)
		basicBlocks += made
		cost.growing += instructionCompileCost(in.Op) + 3_000*made + 200*lookups
		// Each block keeps a list of the addresses that are known to be in bounds.
		cost.growing += 60 * made * int64(inBounds[i])
		cost.searching += 100 * lookups * loops
	}
	for i := range flow.blocks {
		b := &flow.blocks[i]
		values, ways := int64(b.live.count()+b.carried), int64(b.ways)
		cost.growing += 100 * values * ways
		if b.isLoop {
			cost.searching += 800 * values * values
		}
		cost.searching += 20 * b.moves() * values * ways
	}
	cost.searching += 5 * basicBlocks * basicBlocks
	return cost
}

// newAddresses marks the loads and stores, except those through a local that an
// earlier one used, with no assignment to it or label in between.
func (f *function) newAddresses() []bool {
	fresh, usedIn, run := make([]bool, len(f.instrs)), make([]int, len(f.locals)), 1
	for i := range f.instrs {
		fresh[i] = f.instrs[i].Op.AccessesMemory()
	}
	for i := range f.instrs {
		switch in := &f.instrs[i]; in.Op {
		case wasmbin.Loop, wasmbin.Else, wasmbin.End:
			run++
		case wasmbin.LocalSet, wasmbin.LocalTee:
			usedIn[in.Index] = 0
		case wasmbin.LocalGet:
			if in.Consumer >= 0 && fresh[in.Consumer] && f.instrs[in.Consumer].Height == in.Height {
				fresh[in.Consumer], usedIn[in.Index] = usedIn[in.Index] != run, run
			}
		}
	}
	return fresh
}

// addressesBefore counts the addresses used on the path with the fewest to each instruction.
func (f *function) addressesBefore() []int32 {
	instrs, fresh := f.instrs, f.newAddresses()
	const unreached = math.MaxInt32
	type label struct{ target, otherwise int32 }
	labels, counts := []label{{}}, make([]int32, len(instrs))
	var count int32
	branch := func(depth uint32) {
		to := &labels[len(labels)-1-int(depth)]
		to.target = min(to.target, count)
	}
	for i := range instrs {
		in, top := &instrs[i], &labels[len(labels)-1]
		switch in.Op {
		case wasmbin.Block, wasmbin.Loop:
			labels = append(labels, label{unreached, unreached})
		case wasmbin.If:
			labels = append(labels, label{unreached, count})
		case wasmbin.Br, wasmbin.BrIf:
			branch(in.Index)
		case wasmbin.BrTable:
			for _, depth := range in.Labels {
				branch(depth)
			}
		case wasmbin.Else:
			branch(0)
			count, top.otherwise = top.otherwise, unreached
		case wasmbin.End:
			if in.Opener >= 0 && instrs[in.Opener].Op != wasmbin.Loop {
				count = min(count, top.target, top.otherwise)
			}
			labels = labels[:len(labels)-1]
		}
		if count != unreached {
			if fresh[i] {
				count++
			}
			counts[i] = count
		}
		if endsPath(in.Op) {
			count = unreached
		}
	}
	return counts
}

func instructionCompileCost(op wasmbin.Opcode) int64 {
	switch {
	case op == wasmbin.CallIndirect, op == wasmbin.TableGet, isDivision(op):
		return 20_000
	case within(op, 0x8b, 0xa6), within(op, 0xa8, 0xab), within(op, 0xae, 0xbb), op > 0xff: // floats and vectors
		return 10_000
	case op.AccessesMemory():
		return 6_000
	case within(op, wasmbin.LocalGet, wasmbin.LocalTee):
		return 100
	}
	return 600
}
