package meter

import (
	"errors"
	"fmt"

	"github.com/wasmeval/wasmeval/engine/wasmbin"
)

const maxPassiveSegments = 64

// helpers are functions added to the module. A call to one takes far less
// native code than a call to an import or a bulk instruction does.
type helpers struct {
	// settle calls the host about whichever counter is below zero.
	settle uint32
	// grow, copy and fill stand in for the memory instructions.
	grow, copy, fill uint32
	// initDropped stands in for memory.init of an active segment. It is added on first use.
	initDropped *uint32
	// funcRef is a global that stands in for ref.func. It is added on first use.
	funcRef *uint32
}

// passiveSegment is never really dropped, as a snapshot could not undo that.
type passiveSegment struct {
	// dropped is the global that data.drop sets, and init stands in for memory.init.
	dropped, init uint32
}

func (r *rewriter) addHelpers() {
	imported := func(name string, params ...ValueType) uint32 {
		r.out.Imports = append(r.out.Imports, wasmbin.Import{
			Module: ImportModule, Name: name, Type: r.out.AddType(wasmbin.FuncType{Params: params}),
		})
		return uint32(len(r.out.Imports) - 1)
	}
	refuel, grow, overflow := imported(Refuel), imported(Grow, wasmbin.I32), imported(Overflow)

	settle := callIfNegative(wasmbin.Code{}.Op(wasmbin.GlobalGet, r.fuel), refuel)
	settle = callIfNegative(settle.Op(wasmbin.GlobalGet, r.stack), overflow)
	r.helpers.settle = r.out.AddFunc(wasmbin.FuncType{}, nil, settle)
	r.helpers.grow = r.out.AddFunc(*wasmbin.MemoryGrow.Signature(), nil,
		forward(1).Op(wasmbin.Call, grow).Op(wasmbin.LocalGet, 0).Op(wasmbin.MemoryGrow, 0))
	r.helpers.copy = r.addBulk(forward(3).Op(wasmbin.MemoryCopy, 0, 0))
	r.helpers.fill = r.addBulk(forward(3).Op(wasmbin.MemoryFill, 0))
}

// addBulk adds a function that pays for the bytes in its third parameter and then runs code.
func (r *rewriter) addBulk(code wasmbin.Code) uint32 {
	pay := wasmbin.Code{}.Op(wasmbin.GlobalGet, r.fuel).
		Op(wasmbin.LocalGet, 2).I32(bulkBytesShift).Op(wasmbin.I32ShrU).Op(wasmbin.I64ExtendI32U).
		Op(wasmbin.I64Sub).Op(wasmbin.GlobalSet, r.fuel)
	pay = callIfNegative(pay.Op(wasmbin.GlobalGet, r.fuel), r.helpers.settle)
	return r.out.AddFunc(*wasmbin.MemoryCopy.Signature(), nil, append(pay, code...))
}

// splitData hands the active segments to the host and keeps the passive ones.
func (r *rewriter) splitData() error {
	for i, data := range r.guest.Data {
		if data.Mode == wasmbin.Active {
			if uint64(data.Offset)+uint64(len(data.Bytes)) > uint64(r.result.InitialPages)*wasmbin.PageSize {
				return errors.New("a data segment lies outside the memory")
			}
			r.result.Data = append(r.result.Data, Segment{data.Offset, data.Bytes})
			continue
		}
		if len(r.passive) == maxPassiveSegments {
			return fmt.Errorf("it has more than %d passive data segments", maxPassiveSegments)
		}
		dropped := r.out.AddGlobal(wasmbin.Global{Type: wasmbin.I32, Mutable: true, Init: wasmbin.Code{}.I32(0)})
		r.passive[uint32(i)] = passiveSegment{dropped, r.addInit(data.Bytes, wasmbin.Code{}.Op(wasmbin.GlobalGet, dropped))}
	}
	return nil
}

// addInit adds a passive segment and a function that copies from it. A dropped
// segment is empty, so any source offset or length but zero must trap.
func (r *rewriter) addInit(bytes []byte, isDropped wasmbin.Code) uint32 {
	r.out.Data, r.out.HasDataCount = append(r.out.Data, wasmbin.Data{Mode: wasmbin.Passive, Bytes: bytes}), true
	const source, length, outOfBounds = 1, 2, -1
	code := forward(1).I32(outOfBounds).Op(wasmbin.LocalGet, source).
		Op(wasmbin.LocalGet, source).Op(wasmbin.LocalGet, length).Op(wasmbin.I32Or)
	code = append(code, isDropped...).Op(wasmbin.I32Mul).Op(wasmbin.Select)
	return r.addBulk(code.Op(wasmbin.LocalGet, length).Op(wasmbin.MemoryInit, uint32(len(r.out.Data)-1), 0))
}

func (r *rewriter) initHelper(segment uint32) uint32 {
	if passive, found := r.passive[segment]; found {
		return passive.init
	}
	if r.helpers.initDropped == nil {
		r.helpers.initDropped = new(r.addInit(nil, wasmbin.Code{}.I32(1)))
	}
	return *r.helpers.initDropped
}

// funcRefGlobal replaces ref.func, of which wazero keeps every result until the
// instance is closed. A reference cannot enter a table or leave the module, so
// all that the guest can learn from one is that it is not null.
func (r *rewriter) funcRefGlobal() uint32 {
	if r.helpers.funcRef == nil {
		r.helpers.funcRef = new(r.out.AddGlobal(wasmbin.Global{Type: wasmbin.FuncRef, Init: r.someFuncRef()}))
	}
	return *r.helpers.funcRef
}

func (r *rewriter) someFuncRef() wasmbin.Code {
	return wasmbin.Code{}.Op(wasmbin.RefFunc, r.helpers.settle)
}

// forward pushes a function's first parameters.
func forward(params int) (code wasmbin.Code) {
	for i := range params {
		code = code.Op(wasmbin.LocalGet, uint32(i))
	}
	return code
}

// callIfNegative pops an i64. The call is in the else arm because wazero keeps
// the registers of the first arm where the two meet, and a call leaves none.
func callIfNegative(code wasmbin.Code, function uint32) wasmbin.Code {
	return code.I64(0).Op(wasmbin.I64GeS).Open(wasmbin.If).Op(wasmbin.Else).Op(wasmbin.Call, function).Op(wasmbin.End)
}
