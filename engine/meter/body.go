package meter

import (
	"errors"
	"slices"

	"github.com/wasmeval/wasmeval/engine/wasmbin"
)

// function is one of the guest's functions, and the code that replaces it.
type function struct {
	*rewriter
	source wasmbin.Code
	instrs []wasmbin.Instr
	// locals includes the parameters.
	locals []ValueType

	code    wasmbin.Code
	scratch map[ValueType]uint32
}

func (r *rewriter) rewriteBody(index int, instrs []wasmbin.Instr) error {
	typeIndex, body := r.guest.Funcs[index], r.guest.Code[index]
	params := r.guest.Types[typeIndex].Params
	f := function{
		rewriter: r, source: body.Code, instrs: instrs, locals: slices.Concat(params, body.Locals),
		code: make(wasmbin.Code, 0, len(body.Code)*5/4+64), scratch: map[ValueType]uint32{},
	}
	flow, err := f.analyze()
	if err != nil {
		return err
	}
	entry, charges := f.planCharges(flow)
	frame := f.frameBytes(flow, len(params))
	if err := f.checkShape(flow, charges, frame); err != nil {
		return err
	}

	// A function that calls no other cannot recurse, so its caller's checks cover it.
	counted := flow.calls > 0 || frame > maxUncountedFrame
	if counted {
		f.enter(entry.fuel, frame, typeIndex)
	} else {
		f.charge(entry)
	}
	depth := uint32(0)
	for i := range instrs {
		switch instrs[i].Op {
		case wasmbin.Block, wasmbin.Loop, wasmbin.If:
			depth++
		case wasmbin.End:
			depth--
		}
		if instrs[i].Op == wasmbin.Return && counted {
			f.code = f.code.Op(wasmbin.Br, depth)
		} else if err := f.emit(i); err != nil {
			return err
		}
		f.charge(charges[i])
	}
	if counted {
		f.code = add(f.code, r.stack, frame).Op(wasmbin.End)
	}
	r.out.Code[index] = wasmbin.Body{Locals: f.locals[len(params):], Code: f.code}
	return nil
}

// enter takes the frame and the first charge, and opens a block that the guest's
// final end closes, so that every way out passes the code that gives the frame back.
func (f *function) enter(fuel, frame int64, typeIndex uint32) {
	f.code = add(add(f.code, f.fuel, -fuel), f.stack, -frame).
		Op(wasmbin.GlobalGet, f.fuel).Op(wasmbin.GlobalGet, f.stack).Op(wasmbin.I64Or)
	f.code = callIfNegative(f.code, f.helpers.settle)
	results := f.guest.Types[typeIndex].Results
	if len(results) <= 1 {
		f.code = f.code.Open(wasmbin.Block, results...)
		return
	}
	if _, found := f.resultTypes[typeIndex]; !found {
		f.resultTypes[typeIndex] = f.out.AddType(wasmbin.FuncType{Results: results})
	}
	f.code = f.code.OpenTyped(wasmbin.Block, f.resultTypes[typeIndex])
}

func (f *function) charge(c charge) {
	if c.fuel > 0 {
		f.code = add(f.code, f.fuel, -c.fuel)
	}
	if c.checked {
		f.code = callIfNegative(f.code.Op(wasmbin.GlobalGet, f.fuel), f.helpers.settle)
	}
}

func add(code wasmbin.Code, global uint32, amount int64) wasmbin.Code {
	op := wasmbin.I64Add
	if amount < 0 {
		// arm64 has immediate operands only for positive numbers.
		op, amount = wasmbin.I64Sub, -amount
	}
	return code.Op(wasmbin.GlobalGet, global).I64(amount).Op(op).Op(wasmbin.GlobalSet, global)
}

func (f *function) emit(i int) error {
	switch in := &f.instrs[i]; in.Op {
	case wasmbin.Call:
		f.code = f.code.Op(wasmbin.Call, f.moved(in.Index))
	case wasmbin.MemoryGrow:
		f.code = f.code.Op(wasmbin.Call, f.helpers.grow)
	case wasmbin.MemoryCopy:
		f.code = f.code.Op(wasmbin.Call, f.helpers.copy)
	case wasmbin.MemoryFill:
		f.code = f.code.Op(wasmbin.Call, f.helpers.fill)
	case wasmbin.MemoryInit:
		f.code = f.code.Op(wasmbin.Call, f.initHelper(in.Index))
	case wasmbin.DataDrop:
		if segment, passive := f.passive[in.Index]; passive {
			f.code = f.code.I32(1).Op(wasmbin.GlobalSet, segment.dropped)
		}
	case wasmbin.RefFunc:
		f.code = f.code.Op(wasmbin.GlobalGet, f.funcRefGlobal())
	case wasmbin.ElemDrop, wasmbin.Nop:
	case wasmbin.TableSet, wasmbin.TableGrow, wasmbin.TableFill, wasmbin.TableCopy, wasmbin.TableInit:
		return errors.New("it changes a table, which a snapshot cannot restore")
	case wasmbin.I32RemS, wasmbin.I32RemU, wasmbin.I64RemS, wasmbin.I64RemU:
		f.emitRemainder(i)
	default:
		f.code = append(f.code, f.source[in.Start:in.End]...)
		f.canonicalizeNaN(i)
	}
	return nil
}

// scratchPair returns the first of two locals of a type that the guest cannot name.
func (f *function) scratchPair(t ValueType) uint32 {
	if _, found := f.scratch[t]; !found {
		f.scratch[t], f.locals = uint32(len(f.locals)), append(f.locals, t, t)
	}
	return f.scratch[t]
}
