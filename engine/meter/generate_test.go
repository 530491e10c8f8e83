package meter

import (
	"math"
	"math/rand/v2"
	"slices"

	w "github.com/wasmeval/wasmeval/engine/wasmbin"
)

var valueTypes = types(w.I32, w.I64, w.F32, w.F64, w.V128)

// The globals of a generated module. One of each number type follows them.
const (
	stepsGlobal     = iota // counts down at loops and calls, so that the module ends
	divisionsGlobal        // counts the divisions in runs of them, as a lower bound on work
	firstFreeGlobal
)

// generator writes random valid modules that end.
type generator struct {
	*rand.Rand
	// naive makes every NaN canonical at once, which gives the behaviour that the meter must have.
	naive     bool
	module    *w.Module
	functions []signature
	makers    map[ValueType][]w.Opcode
	stores    []w.Opcode

	code   code
	locals []ValueType
	labels [][]ValueType
}

func generate(seed uint64, naive bool) []byte {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0)), naive: naive, makers: map[ValueType][]w.Opcode{}}
	for _, prefix := range []w.Opcode{0, 0xfc00, 0xfd00} {
		for op := prefix; op <= prefix+0xff; op++ {
			if s := op.Signature(); s != nil && len(s.Params) > 0 && len(s.Results) == 1 && op != w.MemoryGrow {
				g.makers[s.Results[0]] = append(g.makers[s.Results[0]], op)
			} else if op.AccessesMemory() {
				g.stores = append(g.stores, op)
			}
		}
	}
	const functions = 5
	g.module = &w.Module{
		Memories: []w.Limits{{Min: 1, Max: 3, HasMax: true}}, HasDataCount: true,
		Tables:   []w.Table{{Type: w.FuncRef, Limits: w.Limits{Min: functions + 1}}},
		Elements: []w.Element{{Type: w.FuncRef, Funcs: []uint32{0, 1, 2, 3, 4, w.NullFunc}}},
		Data:     []w.Data{{Offset: 8, Bytes: g.bytes(300)}, {Mode: w.Passive, Bytes: g.bytes(300)}},
	}
	for _, t := range types(i32, i32, w.I32, w.I64, w.F32, w.F64) {
		g.code = nil
		if len(g.module.Globals) < firstFreeGlobal {
			g.code = g.code.I32(int32(60 * (divisionsGlobal - len(g.module.Globals))))
		} else {
			g.constant(t)
		}
		g.module.AddGlobal(w.Global{Type: t, Mutable: true, Init: g.code})
	}
	g.functions = []signature{{Results: types(i64)}}
	for len(g.functions) < functions {
		g.functions = append(g.functions, signature{Params: g.someTypes(5), Results: g.someTypes(3)})
	}
	for _, s := range g.functions {
		g.function(s)
	}
	divisions := g.module.AddFunc(signature{Results: types(i32)}, nil, code{}.Op(w.GlobalGet, divisionsGlobal))
	g.module.Exports = []w.Export{{Name: "main"}, {Name: "divisions", Index: divisions}}
	return g.module.Encode()
}

func pick[T any](g *generator, items []T) T { return items[g.IntN(len(items))] }

func (g *generator) bytes(n int) []byte {
	return repeat(n, func(c code, _ uint32) code { return append(c, pick(g, []byte{0, 0xff, 0x7f, byte(g.Uint32())})) })
}

func (g *generator) someTypes(most int) []ValueType {
	return repeat(g.IntN(most+1), func(c code, _ uint32) code { return append(c, pick(g, valueTypes)) })
}

func (g *generator) op(op w.Opcode, immediates ...uint32) { g.code = g.code.Op(op, immediates...) }

// function ends by storing its locals, so that the memory shows what they held.
func (g *generator) function(s signature) {
	g.code, g.labels = nil, [][]ValueType{s.Results}
	g.locals = slices.Concat(s.Params, valueTypes, g.someTypes(20))
	g.statements(8, 3)
	for i, t := range g.locals {
		g.code = g.code.I32(int32(1024+512*len(g.module.Code)+16*i)).Op(w.LocalGet, uint32(i))
		g.op(map[ValueType]w.Opcode{w.I32: w.I32Store, w.I64: w.I64Store, w.F32: w.F32Store, w.F64: w.F64Store, w.V128: w.V128Store}[t], 0, 0)
	}
	g.values(s.Results, 2)
	g.module.AddFunc(s, slices.Concat(g.locals[len(s.Params):], valueTypes), g.code)
}

func (g *generator) statements(most, depth int) {
	for range 1 + g.IntN(most) {
		g.statement(depth)
	}
}

func (g *generator) local(t ValueType) uint32 {
	for {
		if i := g.IntN(len(g.locals)); g.locals[i] == t {
			return uint32(i)
		}
	}
}

func (g *generator) consume(ts []ValueType) {
	for _, t := range slices.Backward(ts) {
		g.op(w.LocalSet, g.local(t))
	}
}

// construct writes a block, loop or if. A loop's label gets a type that no
// branch carries, so that only the guarded one goes back.
func (g *generator) construct(op w.Opcode, s signature, body func()) {
	carried := s.Results
	if op == w.Loop {
		carried = types(w.FuncRef)
	}
	g.code, g.labels = g.code.OpenTyped(op, g.module.AddType(s)), append(g.labels, carried)
	body()
	g.code, g.labels = g.code.Op(w.End), g.labels[:len(g.labels)-1]
}

// step pushes whether there are steps left, and takes one.
func (g *generator) step() {
	g.code = g.code.Op(w.GlobalGet, stepsGlobal).I32(1).Op(w.I32Sub).Op(w.GlobalSet, stepsGlobal).
		Op(w.GlobalGet, stepsGlobal).I32(0).Op(w.I32GtS)
}

func (g *generator) masked(mask int32, depth int) {
	g.value(i32, depth)
	g.code = g.code.I32(mask).Op(w.I32And)
}

func (g *generator) statement(depth int) {
	switch choice := g.IntN(14); {
	case choice < 3 || depth == 0:
		ts := types(pick(g, valueTypes))
		g.values(ts, 3)
		g.consume(ts)
	case choice == 3:
		g.instruction(pick(g, g.stores), 2)
	case choice == 4:
		global := firstFreeGlobal + g.Uint32N(4)
		g.value(g.module.Globals[global].Type, 2)
		g.op(w.GlobalSet, global)
	case choice < 7:
		s := signature{Params: g.someTypes(2), Results: g.someTypes(3)}
		arm := func() { g.consume(s.Params); g.statements(4, depth-1); g.values(s.Results, 2) }
		if g.values(s.Params, 2); choice == 5 {
			g.construct(w.Block, s, arm)
		} else {
			g.masked(1, 2)
			g.construct(w.If, s, func() { arm(); g.op(w.Else); arm() })
		}
		g.consume(s.Results)
	case choice == 7:
		ts := g.someTypes(2)
		g.values(ts, 1)
		g.construct(w.Loop, signature{Params: ts}, func() {
			g.consume(ts)
			g.statements(4, depth-1)
			g.values(ts, 1)
			g.step()
			g.code = g.code.Op(w.GlobalGet, stepsGlobal).I32(3).Op(w.I32And).Op(w.I32Mul).Op(w.BrIf, 0)
			g.consume(ts)
		})
	case choice == 8:
		g.masked(1, 1)
		g.construct(w.If, signature{}, g.branch)
	case choice < 11:
		g.step()
		g.construct(w.If, signature{}, g.call)
	case choice == 11:
		g.bulk()
	default:
		n, local := g.IntN(200), g.local(i32)
		g.code = append(g.code.Op(w.LocalGet, local), times(n, code{}.I32(1).Op(w.I32DivU))...).Op(w.LocalSet, local).
			Op(w.GlobalGet, divisionsGlobal).I32(int32(n)).Op(w.I32Add).Op(w.GlobalSet, divisionsGlobal)
	}
}

func (g *generator) branch() {
	carried := pick(g, g.labels)
	if slices.Contains(carried, w.FuncRef) {
		return
	}
	var depths []uint32
	for i, label := range g.labels {
		if slices.Equal(label, carried) {
			depths = append(depths, uint32(len(g.labels)-1-i))
		}
	}
	switch g.values(carried, 2); g.IntN(4) {
	case 0:
		g.op(w.Br, pick(g, depths))
	case 1:
		g.masked(3, 1)
		g.op(w.BrTable, 2, pick(g, depths), pick(g, depths), pick(g, depths))
	case 2:
		g.values(g.labels[0], 1)
		g.op(w.Return)
	default:
		g.masked(1, 1)
		g.op(w.BrIf, pick(g, depths))
		g.consume(carried)
	}
	g.statement(0)
}

func (g *generator) call() {
	callee := g.IntN(len(g.functions))
	s := g.functions[callee]
	if g.values(s.Params, 2); g.IntN(2) == 0 {
		g.op(w.Call, uint32(callee))
	} else {
		g.code = g.code.I32(int32(callee)).Op(w.CallIndirect, g.module.AddType(s), 0)
	}
	g.consume(s.Results)
}

func (g *generator) bulk() {
	operands := func(mask int32) { g.masked(0xfff, 1); g.masked(mask, 1); g.masked(mask, 1) }
	switch g.IntN(12) {
	case 0:
		g.op(w.DataDrop, g.Uint32N(2))
	case 1:
		operands(0)
		g.op(w.MemoryInit, 0, 0)
	case 2, 3:
		operands(127)
		g.op(w.MemoryInit, 1, 0)
	case 4:
		g.masked(1, 1)
		g.op(w.MemoryGrow, 0)
		g.consume(types(i32))
	case 5:
		g.code = g.code.Op(w.RefFunc, g.Uint32N(5)).I32(g.Int32N(6)).Op(w.TableGet, 0)
		g.masked(1, 1)
		g.code = append(g.code.Op(w.SelectTyped, 1), w.FuncRef).Op(w.RefIsNull)
		g.consume(types(i32))
	case 6, 7:
		operands(63)
		g.op(w.MemoryFill, 0)
	default:
		operands(255)
		g.op(w.MemoryCopy, 0, 0)
	}
}

func (g *generator) values(ts []ValueType, depth int) {
	for _, t := range ts {
		g.value(t, depth)
	}
}

func (g *generator) value(t ValueType, depth int) {
	switch choice := g.IntN(12); {
	case choice == 0 || depth == 0 && choice < 5:
		g.constant(t)
	case choice == 1 || depth == 0:
		g.op(w.LocalGet, g.local(t))
	case choice == 2:
		g.values(types(t, t, i32), depth-1)
		g.op(w.Select)
	case choice == 3 && t != w.V128:
		g.op(w.GlobalGet, firstFreeGlobal+uint32(slices.Index(valueTypes, t)))
	default:
		g.instruction(pick(g, g.makers[t]), depth-1)
	}
}

func (g *generator) constant(t ValueType) {
	bits := func() uint64 {
		return pick(g, []uint64{
			0, 1, 10, 1 << 31, 1 << 63, math.MaxUint64, 0x7ff0 << 48, 0x7ff0<<48 | 1, 0x7f8000007f800000, 0xff8000017fa00000,
			math.Float64bits(g.NormFloat64()), uint64(math.Float32bits(float32(g.NormFloat64()))), g.Uint64(), g.Uint64N(1000),
		})
	}
	switch t {
	case w.I32:
		g.code = g.code.I32(int32(bits()))
	case w.I64:
		g.code = g.code.I64(int64(bits()))
	case w.F32:
		g.code = g.code.F32(math.Float32frombits(uint32(bits())))
	case w.F64:
		g.code = g.code.F64(math.Float64frombits(bits()))
	default:
		g.code = g.code.V128(bits(), bits())
	}
}

func (g *generator) instruction(op w.Opcode, depth int) {
	s := op.Signature()
	if truncates := within(op, 0xa8, 0xab) || within(op, 0xae, 0xb1); truncates && g.IntN(40) > 0 {
		g.constant(s.Results[0]) // most would trap
		return
	}
	for i, t := range s.Params {
		if i == 0 && op.AccessesMemory() {
			g.masked(0x1ff, depth)
		} else {
			g.value(t, depth)
		}
	}
	if isDivision(op) && g.IntN(40) > 0 {
		g.code = append(g.code, map[ValueType]code{i32: code{}.I32(1).Op(w.I32Or), i64: code{}.I64(1).Op(w.I64Or)}[s.Results[0]]...)
	}
	g.op(op)
	if op.AccessesMemory() {
		g.code = append(g.code, 0, byte(g.IntN(64)))
	}
	if within(op, 0xfd15, 0xfd22) || within(op, 0xfd54, 0xfd5b) {
		g.code = append(g.code, byte(g.IntN(2)))
	} else if op == w.I8x16Shuffle {
		g.code = append(g.code, repeat(16, func(c code, _ uint32) code { return append(c, byte(g.IntN(32))) })...)
	}
	if _, makes := floatShapes(op); g.naive && makes != notFloat {
		g.code = canonicalize(g.code, makes, uint32(len(g.locals)+slices.Index(valueTypes, s.Results[0])))
	}
}
