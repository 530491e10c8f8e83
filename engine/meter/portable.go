package meter

import (
	"math"

	"github.com/wasmeval/wasmeval/engine/wasmbin"
)

// emitRemainder writes a - a/b*b. On arm64, wazero 1.12 computes a remainder in
// two steps into one register, and loses the first if it spills that register between them.
func (f *function) emitRemainder(i int) {
	op := f.instrs[i].Op
	t := op.Signature().Results[0]
	constant, mul, sub, ne := func(n int32) { f.code = f.code.I32(n) }, wasmbin.I32Mul, wasmbin.I32Sub, wasmbin.I32Ne
	if t == wasmbin.I64 {
		constant, mul, sub, ne = func(n int32) { f.code = f.code.I64(int64(n)) }, wasmbin.I64Mul, wasmbin.I64Sub, wasmbin.I64Ne
	}
	a := f.scratchPair(t)
	b, divisor := a+1, &f.instrs[i-1]
	if (op == wasmbin.I32RemS || op == wasmbin.I64RemS) && (!isConstant(divisor.Op) || divisor.Value == -1) {
		// Dividing by -1 can overflow, and 1 leaves the same remainder.
		f.code = f.code.Op(wasmbin.LocalTee, b)
		constant(1)
		f.code = f.code.Op(wasmbin.LocalGet, b)
		constant(-1)
		f.code = f.code.Op(ne).Op(wasmbin.Select)
	}
	div := op - (wasmbin.I32RemS - wasmbin.I32DivS)
	f.code = f.code.Op(wasmbin.LocalSet, b).Op(wasmbin.LocalTee, a).
		Op(wasmbin.LocalGet, a).Op(wasmbin.LocalGet, b).Op(div).Op(wasmbin.LocalGet, b).Op(mul).Op(sub)
}

// floatShape is how a value's bits are read as floating-point numbers.
type floatShape uint8

const (
	notFloat floatShape = iota
	f32
	f64
	f32x4
	f64x2
)

const (
	canonicalNaN32 = 0x7fc00000
	canonicalNaN64 = 0x7ff8000000000000
)

// floatShapes returns the shape in which an instruction reads operands without
// regard to a NaN's bits, and the shape in which it may make a NaN whose bits
// depend on the CPU. Moves, abs, neg, copysign, pmin and pmax do neither.
func floatShapes(op wasmbin.Opcode) (reads, makes floatShape) {
	switch {
	case op < wasmbin.F32Eq:
		return notFloat, notFloat
	case within(op, 0x8d, 0x97): // ceil to max
		return f32, f32
	case within(op, 0x9b, 0xa5):
		return f64, f64
	case within(op, 0xfd67, 0xfd6a), within(op, 0xfde3, 0xfde9):
		return f32x4, f32x4
	case within(op, 0xfd74, 0xfd75), op == 0xfd7a, op == 0xfd94, within(op, 0xfdef, 0xfdf5):
		return f64x2, f64x2
	case op == 0xb6: // demote
		return f64, f32
	case op == 0xfd5e:
		return f64x2, f32x4
	case op == 0xbb: // promote
		return f32, f64
	case op == 0xfd5f:
		return f32x4, f64x2
	case within(op, 0x5b, 0x66), within(op, 0xa8, 0xab), within(op, 0xae, 0xb1), within(op, 0xfc00, 0xfc07):
		// Comparisons and truncations.
		if op.Signature().Params[0] == wasmbin.F32 {
			return f32, notFloat
		}
		return f64, notFloat
	case within(op, 0xfd41, 0xfd46):
		return f32x4, notFloat
	case within(op, 0xfd47, 0xfd4c):
		return f64x2, notFloat
	}
	return notFloat, notFloat
}

func within(op, first, last wasmbin.Opcode) bool { return first <= op && op <= last }

// visibleNaN is the shape of the NaNs that an instruction may make, unless they
// go straight to one that ignores their bits.
func (f *function) visibleNaN(i int) floatShape {
	in := &f.instrs[i]
	_, makes := floatShapes(in.Op)
	if makes != notFloat && in.Consumer >= 0 {
		if reads, _ := floatShapes(f.instrs[in.Consumer].Op); reads == makes {
			return notFloat
		}
	}
	return makes
}

// canonicalizeNaN acts where NaNs are made rather than where they are stored, so
// that the bits of those that the guest only moves about stay as they are.
func (f *function) canonicalizeNaN(i int) {
	if shape := f.visibleNaN(i); shape != notFloat {
		f.code = canonicalize(f.code, shape, f.scratchPair(f.instrs[i].Op.Signature().Results[0]))
	}
}

// canonicalize replaces the NaNs in the top operand, with the help of a local of its type.
func canonicalize(code wasmbin.Code, shape floatShape, value uint32) wasmbin.Code {
	code, equal, choose := code.Op(wasmbin.LocalTee, value), wasmbin.F32Eq, wasmbin.Select
	switch shape {
	case f32:
		code = code.F32(math.Float32frombits(canonicalNaN32))
	case f64:
		code, equal = code.F64(math.Float64frombits(canonicalNaN64)), wasmbin.F64Eq
	case f32x4:
		const twoLanes = canonicalNaN32<<32 | canonicalNaN32
		code, equal, choose = code.V128(twoLanes, twoLanes), wasmbin.F32x4Eq, wasmbin.V128Bitselect
	case f64x2:
		code, equal, choose = code.V128(canonicalNaN64, canonicalNaN64), wasmbin.F64x2Eq, wasmbin.V128Bitselect
	}
	return code.Op(wasmbin.LocalGet, value).Op(wasmbin.LocalGet, value).Op(equal).Op(choose)
}
