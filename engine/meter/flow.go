package meter

import (
	"fmt"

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
	// live counts the locals whose values are needed at each instruction that
	// ends a stretch, and escapes marks the assignments that outlast theirs.
	live    []int32
	escapes []bool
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
	// carried counts the values that a branch to its label takes from the stack.
	carried int32
	// merged are the locals that may differ between the ways to its label (phis).
	merged localSet
	// live are the locals whose values are needed at its label.
	live localSet

	parent, lastBranch int32
}

func (f *flow) block(opener int32) *block { return &f.blocks[f.blockAt[opener+1]] }

func (f *function) analyze() (*flow, error) {
	flow := &flow{blockAt: make([]int32, len(f.instrs)+1), blocks: make([]block, 1, 8)}
	flow.findBlocks(f.instrs)
	if product := int64(len(f.locals)) * (flow.edges + int64(len(flow.blocks))); product > maxLocalsByBlocks {
		return nil, fmt.Errorf("its locals times its blocks are %d, and the most allowed is %d", product, maxLocalsByBlocks)
	}
	flow.findLiveness(f.instrs, len(f.locals))
	return flow, nil
}

func (f *flow) findBlocks(instrs []wasmbin.Instr) {
	open := []int32{0}
	f.blocks[0].carried = int32(instrs[len(instrs)-1].Pushes)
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
			opened := block{parent: open[len(open)-1], carried: int32(in.Pushes)}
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

// moves counts the values that each way to the label must put in place.
func (b *block) moves() int64 { return int64(b.carried + b.merged.count()) }
