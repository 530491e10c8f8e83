package meter

import (
	"fmt"
	"math/bits"

	"github.com/wasmeval/wasmeval/engine/wasmbin"
)

// maxLocalsByBlocks bounds the memory and time of this analysis.
const maxLocalsByBlocks = 50_000_000

// flow is what wazero's compiler will find when it puts a function in SSA form.
// It decides the cost of branches, the size of the frame and the cost of compiling.
type flow struct {
	// blocks has the function's own label first, and then one for each opener.
	blocks  []block
	blockAt []int32
	// calls counts call and call_indirect, and edges the ways to branch.
	calls, edges int64
}

// block is a Block, Loop or If.
type block struct {
	isLoop bool
	// leavesLoop is set if the end can be reached from inside a loop that it is outside of.
	leavesLoop bool
	// loops counts the loops around its code, itself included.
	loops int32
	// ways counts the instructions that branch to its label, and for an If the If itself.
	ways int32
	// fallsIn is set if the label is also reached without a branch.
	fallsIn bool
	// merged counts the values that may differ between the ways to its label (phis).
	merged int32
	// liveCount counts the locals whose values are needed at its label.
	liveCount int32

	parent, lastBranch int32
	assigned, live     localSet
}

func (f *flow) block(opener int32) *block { return &f.blocks[f.blockAt[opener+1]] }

func (f *function) analyze() (*flow, error) {
	flow := &flow{blockAt: make([]int32, len(f.instrs)+1), blocks: make([]block, 1, 8)}
	flow.findBlocks(f.instrs)
	if product := int64(len(f.locals)) * (flow.edges + int64(len(flow.blocks))); product > maxLocalsByBlocks {
		return nil, fmt.Errorf("its locals times its blocks are %d, and the most allowed is %d", product, maxLocalsByBlocks)
	}
	flow.findLocals(f.instrs, (len(f.locals)+63)/64)
	flow.countMerges(f.instrs)
	return flow, nil
}

func (f *flow) findBlocks(instrs []wasmbin.Instr) {
	open := []int32{0}
	branch := func(from int, depth uint32) {
		f.edges++
		target, here := &f.blocks[open[len(open)-1-int(depth)]], &f.blocks[open[len(open)-1]]
		target.leavesLoop = target.leavesLoop || here.loops > target.loops
		if target.ways == 0 || target.lastBranch != int32(from) {
			target.ways, target.lastBranch = target.ways+1, int32(from)
		}
	}
	for i := range instrs {
		switch in := &instrs[i]; in.Op {
		case wasmbin.Block, wasmbin.Loop, wasmbin.If:
			opened := block{parent: open[len(open)-1]}
			opened.loops = f.blocks[opened.parent].loops
			if in.Op == wasmbin.Loop {
				opened.isLoop, opened.leavesLoop, opened.fallsIn = true, true, true
				opened.loops++
			}
			f.blockAt[i+1] = int32(len(f.blocks))
			open, f.blocks = append(open, int32(len(f.blocks))), append(f.blocks, opened)
			if in.Op == wasmbin.If {
				branch(i, 0)
			}
		case wasmbin.Else, wasmbin.End:
			if i == 0 || !endsPath(instrs[i-1].Op) {
				f.block(in.Opener).fallsIn = true
			}
			if in.Op == wasmbin.End {
				open = open[:len(open)-1]
			}
		case wasmbin.Br, wasmbin.BrIf:
			branch(i, in.Index)
		case wasmbin.BrTable:
			for _, depth := range in.Labels {
				branch(i, depth)
			}
		case wasmbin.Return:
			branch(i, uint32(len(open)-1))
		case wasmbin.Call, wasmbin.CallIndirect:
			f.calls++
		}
	}
}

func endsPath(op wasmbin.Opcode) bool {
	return op == wasmbin.Br || op == wasmbin.BrTable || op == wasmbin.Return || op == wasmbin.Unreachable
}

// findLocals finds which locals each block assigns, and which are live at its
// label. It ignores branches back to loops, which countMerges makes up for.
func (f *flow) findLocals(instrs []wasmbin.Instr, words int) {
	sets := make(localSet, (3*len(f.blocks)+1)*words)
	newSet := func() (set localSet) {
		set, sets = sets[:words], sets[words:]
		return set
	}
	type label struct {
		*block
		otherwise localSet
	}
	var labels []label
	live := newSet()
	branch := func(depth uint32) { live.addAll(labels[len(labels)-1-int(depth)].live) }
	for i := len(instrs) - 1; i >= 0; i-- {
		in := &instrs[i]
		if endsPath(in.Op) {
			clear(live)
		}
		switch in.Op {
		case wasmbin.LocalGet:
			live.add(in.Index)
		case wasmbin.LocalSet, wasmbin.LocalTee:
			live.remove(in.Index)
			labels[len(labels)-1].assigned.add(in.Index)
		case wasmbin.End:
			closed := label{f.block(in.Opener), newSet()}
			closed.assigned, closed.live = newSet(), newSet()
			if !closed.isLoop {
				copy(closed.live, live)
				copy(closed.otherwise, live)
			}
			labels = append(labels, closed)
		case wasmbin.Else:
			copy(labels[len(labels)-1].otherwise, live)
			copy(live, labels[len(labels)-1].live)
		case wasmbin.Block, wasmbin.Loop, wasmbin.If:
			opened := labels[len(labels)-1]
			labels = labels[:len(labels)-1]
			labels[len(labels)-1].assigned.addAll(opened.assigned)
			if in.Op == wasmbin.Loop {
				copy(opened.live, live)
			} else if in.Op == wasmbin.If {
				live.addAll(opened.otherwise)
			}
		case wasmbin.Br, wasmbin.BrIf:
			branch(in.Index)
		case wasmbin.BrTable:
			for _, depth := range in.Labels {
				branch(depth)
			}
		}
	}
}

// countMerges takes whatever is live at a loop's label to be live throughout the loop.
func (f *flow) countMerges(instrs []wasmbin.Instr) {
	carried := make([]localSet, len(f.blocks))
	for i := range instrs {
		index := f.blockAt[i+1]
		if index == 0 {
			continue
		}
		b := &f.blocks[index]
		carried[index] = carried[b.parent]
		if b.live.addAll(carried[index]); b.isLoop {
			carried[index] = b.live
		}
		b.liveCount = b.live.countShared(b.live)
		if b.merged = int32(instrs[i].Pushes); b.ways > 1 || b.ways == 1 && b.fallsIn {
			b.merged += b.live.countShared(b.assigned)
		}
	}
	f.blocks[0].merged = int32(instrs[len(instrs)-1].Pushes)
}

// localSet has a bit for each local.
type localSet []uint64

func (s localSet) add(local uint32)    { s[local/64] |= 1 << (local % 64) }
func (s localSet) remove(local uint32) { s[local/64] &^= 1 << (local % 64) }

func (s localSet) addAll(other localSet) {
	for i, word := range other {
		s[i] |= word
	}
}

func (s localSet) countShared(other localSet) (count int32) {
	for i, word := range other {
		count += int32(bits.OnesCount64(s[i] & word))
	}
	return count
}
