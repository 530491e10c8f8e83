package meter

import (
	"math/bits"

	"github.com/wasmeval/wasmeval/engine/wasmbin"
)

// stretchLength is the most instructions over which registers are taken to suffice.
const stretchLength = 64

// endsStretch reports whether a value that is needed after the instruction may
// lose its register there: to a call, to other paths or to other values.
func endsStretch(i int, op wasmbin.Opcode) bool {
	return within(op, wasmbin.Loop, wasmbin.CallIndirect) || op == wasmbin.MemoryGrow ||
		within(op, wasmbin.MemoryInit, wasmbin.MemoryFill) || i%stretchLength == stretchLength-1
}

// findLiveness takes two passes rather than one for each level of loops: what the
// first finds live at a loop's label is taken to be live at the loops inside it too.
func (f *flow) findLiveness(instrs []wasmbin.Instr, locals int) {
	words := (locals + 63) / 64
	sets := make(localSet, (3*len(f.blocks)+2)*words)
	newSet := func() (set localSet) {
		set, sets = sets[:words], sets[words:]
		return set
	}
	otherwise := make([]localSet, len(f.blocks))
	for i := range f.blocks {
		f.blocks[i].merged, f.blocks[i].live, otherwise[i] = newSet(), newSet(), newSet()
	}
	f.live, f.escapes = make([]int32, len(instrs)), make([]bool, len(instrs))
	live, escaping := newSet(), newSet()

	f.walkBack(instrs, otherwise, live, escaping)
	around := make([]localSet, len(f.blocks))
	for i := range f.blocks {
		b := &f.blocks[i]
		if around[i] = around[b.parent]; b.isLoop {
			b.live.addAll(around[i])
			around[i] = b.live
		}
	}
	clear(live)
	f.walkBack(instrs, otherwise, live, escaping)

	for i := range f.blocks {
		if b := &f.blocks[i]; b.ways > 1 || b.ways == 1 && b.fallsIn {
			b.merged.keep(b.live)
		} else {
			clear(b.merged)
		}
	}
}

// walkBack sets the locals that are live at each label, and leaves those that a
// block assigns in its merged. For an If, otherwise holds those live if it is not taken.
func (f *flow) walkBack(instrs []wasmbin.Instr, otherwise []localSet, live, escaping localSet) {
	var open []int32
	label := func(depth uint32) *block { return &f.blocks[open[len(open)-1-int(depth)]] }
	for i := len(instrs) - 1; i >= 0; i-- {
		in := &instrs[i]
		switch in.Op {
		case wasmbin.LocalGet:
			live.add(in.Index)
		case wasmbin.LocalSet, wasmbin.LocalTee:
			f.escapes[i] = escaping.has(in.Index)
			live.remove(in.Index)
			escaping.remove(in.Index)
			label(0).merged.add(in.Index)
		case wasmbin.End:
			if open = append(open, f.blockAt[in.Opener+1]); !label(0).isLoop {
				copy(label(0).live, live)
				copy(otherwise[open[len(open)-1]], live)
			}
		case wasmbin.Else:
			copy(otherwise[open[len(open)-1]], live)
			copy(live, label(0).live)
		case wasmbin.Block, wasmbin.Loop, wasmbin.If:
			if label(0).isLoop {
				label(0).live.addAll(live)
			} else if in.Op == wasmbin.If {
				live.addAll(otherwise[open[len(open)-1]])
			}
			label(1).merged.addAll(label(0).merged)
			open = open[:len(open)-1]
		case wasmbin.Br:
			copy(live, label(in.Index).live)
		case wasmbin.BrIf:
			live.addAll(label(in.Index).live)
		case wasmbin.BrTable:
			clear(live)
			for _, depth := range in.Labels {
				live.addAll(label(depth).live)
			}
		case wasmbin.Return, wasmbin.Unreachable:
			clear(live)
		}
		if endsStretch(i, in.Op) {
			copy(escaping, live)
			f.live[i] = live.count()
		}
	}
}

// localSet has a bit for each local.
type localSet []uint64

func (s localSet) has(local uint32) bool { return s[local/64]&(1<<(local%64)) != 0 }
func (s localSet) add(local uint32)      { s[local/64] |= 1 << (local % 64) }
func (s localSet) remove(local uint32)   { s[local/64] &^= 1 << (local % 64) }

func (s localSet) addAll(other localSet) {
	for i, word := range other {
		s[i] |= word
	}
}

func (s localSet) keep(other localSet) {
	for i, word := range other {
		s[i] &= word
	}
}

func (s localSet) count() (count int32) {
	for _, word := range s {
		count += int32(bits.OnesCount64(word))
	}
	return count
}

func (s localSet) all(yield func(local int) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(i*64 + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}
