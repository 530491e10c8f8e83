package meter

import (
	"slices"

	"github.com/wasmeval/wasmeval/engine/wasmbin"
)

const (
	// baseFrame covers the return address, the frame pointer and wazero's context pointers.
	baseFrame = 128
	// maxUncountedFrame is the largest frame that a function which calls no other gets for free.
	maxUncountedFrame = 4 << 10
	// spareRegisters is how many values can be moved to a label at once without using the stack.
	spareRegisters = 12
)

// frameBytes estimates, from above, the native stack that a call takes on amd64
// and arm64. wazero gives each value that ever loses its register a slot of its
// own, so this grows with the code and not only with the locals.
func (f *function) frameBytes(flow *flow, params int) int64 {
	bytes, widest := int64(baseFrame), f.widestValue()
	for _, t := range f.locals[:params] {
		bytes += sizeOf(t)
	}
	for i := range flow.blocks {
		b := &flow.blocks[i]
		merged := int64(b.carried) * widest
		for local := range b.merged.all {
			merged += sizeOf(f.locals[local])
		}
		bytes += merged
		if moves := b.moves(); b.isLoop && moves > spareRegisters {
			bytes += int64(b.ways) * merged * (moves - spareRegisters) / moves
		}
	}

	var arguments int64
	stretchEnd := len(f.instrs)
	for i := len(f.instrs) - 1; i >= 0; i-- {
		in := &f.instrs[i]
		switch op := in.Op; {
		case op == wasmbin.LocalSet && isConstant(f.instrs[i-1].Op), isConstant(op), op < wasmbin.Call:
			// Constants are made again where they are needed, and labels are counted above.
		case flow.escapes[i]:
			bytes += sizeOf(f.locals[in.Index])
		case int(in.Consumer) > stretchEnd && op == wasmbin.LocalGet:
			bytes += sizeOf(f.locals[in.Index])
		case in.Pushes > 1, int(in.Consumer) > stretchEnd:
			bytes += int64(in.Pushes) * widest
		}
		switch op := in.Op; {
		case op == wasmbin.Call:
			arguments = max(arguments, int64(in.Pops)+int64(in.Pushes))
		case op == wasmbin.CallIndirect:
			arguments, bytes = max(arguments, int64(in.Pops)+int64(in.Pushes)), bytes+8
		case isDivision(op):
			bytes += 16
		}
		if endsStretch(i, in.Op) {
			stretchEnd = i
		}
	}
	// The floor covers values of wazero's own, such as addresses that it reuses.
	return max(bytes, baseFrame+int64(len(f.instrs))/2) + arguments*widest
}

func sizeOf(t ValueType) int64 {
	switch t {
	case wasmbin.I32, wasmbin.F32:
		return 4
	case wasmbin.V128:
		return 16
	}
	return 8
}

// widestValue returns the size of the largest value that the function can hold on its operand stack.
func (f *function) widestValue() int64 {
	vectors := f.passesVectors || slices.Contains(f.locals, wasmbin.V128) ||
		slices.ContainsFunc(f.instrs, func(in wasmbin.Instr) bool { return in.Op >= wasmbin.V128Load })
	if vectors {
		return 16
	}
	return 8
}

func isDivision(op wasmbin.Opcode) bool {
	return within(op, wasmbin.I32DivS, wasmbin.I32RemU) || within(op, wasmbin.I64DivS, wasmbin.I64RemU)
}

func isConstant(op wasmbin.Opcode) bool { return op == wasmbin.I32Const || op == wasmbin.I64Const }
