package rust

import (
	"encoding/binary"

	"github.com/wasmeval/wasmeval/engine/wasmbin"
)

// The linker puts the stack at the bottom of memory, and its pointer in the first global.
const stackPointer = 0

// guardStack makes a function that would overrun the stack in linear memory tell
// the SDK, which reports a stack error. Unguarded, it would be a bad memory
// access like any other. A plugin without the SDK is left as it is.
func guardStack(binaryModule []byte) ([]byte, error) {
	module, err := wasmbin.Decode(binaryModule)
	if err != nil {
		return nil, err
	}
	report, found := module.Exported("wasmeval_stack_overflow", wasmbin.KindFunc)
	if !found || len(module.Globals) == 0 {
		return binaryModule, nil
	}
	// Nothing returns from here, so the report may reuse the stack from its top.
	top := module.Globals[stackPointer].Init
	reset := append(wasmbin.Code{}, top...).Op(wasmbin.GlobalSet, stackPointer)
	overflow := module.AddFunc(wasmbin.FuncType{}, nil, reset.Op(wasmbin.Call, report).Op(wasmbin.Unreachable))
	for i, body := range module.Code {
		if size, framed := frameSize(body.Code); framed {
			guard := wasmbin.Code{}.Op(wasmbin.GlobalGet, stackPointer).I32(size).Op(wasmbin.I32LtS).
				Open(wasmbin.If).Op(wasmbin.Call, overflow).Op(wasmbin.End)
			module.Code[i].Code = append(guard, body.Code...)
		}
	}
	return module.Encode(), nil
}

// frameSize reads LLVM's prologue: global.get, i32.const size, i32.sub.
func frameSize(code wasmbin.Code) (size int32, framed bool) {
	operand := func(op wasmbin.Opcode) (uint64, bool) {
		if wasmbin.Opcode(code[0]) != op {
			return 0, false
		}
		value, length := binary.Uvarint(code[1:])
		code = code[1+max(length, 0):]
		return value, true
	}
	if global, found := operand(wasmbin.GlobalGet); !found || global != stackPointer {
		return 0, false
	}
	bytes, found := operand(wasmbin.I32Const)
	return int32(bytes), found && wasmbin.Opcode(code[0]) == wasmbin.I32Sub
}
