package quickjs

import (
	"bytes"
	"encoding/binary"
	"testing"

	quickjswasi "github.com/aperturerobotics/go-quickjs-wasi-reactor"

	w "github.com/wasmeval/wasmeval/engine/wasmbin"
)

// functionIndexes reads the name section.
func functionIndexes(t *testing.T, module *w.Module) map[string]uint32 {
	const functionNames = 1
	indexes := map[string]uint32{}
	for _, section := range module.Customs {
		data := bytes.NewBuffer(section.Bytes)
		number := func() int {
			value, err := binary.ReadUvarint(data)
			if err != nil {
				t.Fatal(err)
			}
			return int(value)
		}
		for section.Name == "name" && data.Len() > 0 {
			if kind, size := number(), number(); kind != functionNames {
				data.Next(size)
				continue
			}
			for range number() {
				index := number()
				indexes[string(data.Next(number()))] = uint32(index)
			}
		}
	}
	return indexes
}

// Each offset is looked for where QuickJS's own code uses it.
func TestLayoutIsThatOfTheShippedBinary(t *testing.T) {
	if quickjswasi.Version != "v0.15.1" {
		t.Errorf("layout.go describes v0.15.1, not %s", quickjswasi.Version)
	}
	module, err := w.Decode(quickjswasi.QuickJSWASM)
	if err != nil {
		t.Fatal(err)
	}
	indexes := functionIndexes(t, module)
	for name, index := range map[string]uint32{
		"find_line_num": findLineNumber, "js__malloc_usable_size": mallocUsableSize,
		"js_parse_statement_or_decl": parseStatement, "emit_source_loc": emitSourceLocation,
		"JS_ToQuotedStringFree": toQuotedStringFree, "strtod": strtod,
	} {
		if indexes[name] != index {
			t.Errorf("%s is function %d, not %d", name, indexes[name], index)
		}
	}

	load := func(offset uint32) w.Code { return w.Code{}.Op(w.I32Load, 2, offset) }
	for name, use := range map[string]struct {
		function string
		code     w.Code
	}{
		"stackPointerGlobal": {"JS_UpdateStackTop", w.Code{0x23, 0x80 | stackPointerGlobal, 0x80, 0x80, 0x80, 0}},
		"runtimeMallocSize":  {"js_malloc_rt", load(runtimeMallocSize).Op(w.I32Add).I32(8).Op(w.I32Add).Op(w.I32Store, 2, runtimeMallocSize)},
		"runtimeStackLimit":  {"JS_SetMaxStackSize", w.Code{}.I32(0).Op(w.I32Store, 2, runtimeStackLimit)},
		"runtimeFrame":       {"JS_GetScriptOrModuleName", load(runtimeFrame).Op(w.LocalTee, 0).Op(w.I32Eqz)},
		"contextRandomState": {"js_math_random", w.Code{}.Op(w.I64Store, 3, contextRandomState)},
		"framePrevious":      {"JS_GetScriptOrModuleName", load(framePrevious).Op(w.LocalTee, 0).Op(w.BrIf, 0)},
		"frameFunction":      {"JS_GetScriptOrModuleName", w.Code{}.Op(w.LocalGet, 0).Op(w.I64Load, 3, frameFunction)},
		"framePC":            {"build_backtrace", load(framePC).Op(w.LocalTee, 15).Op(w.I32Eqz)},
		"objectClass":        {"JS_GetScriptOrModuleName", w.Code{}.Op(i32Load16U, 1, objectClass).Op(w.LocalTee, 1).I32(-bytecodeClasses[0])},
		"plain classes":      {"JS_GetScriptOrModuleName", classTable(bytecodeClasses[0], bytecodeClasses[1], 1, 2)},
		"async classes":      {"JS_GetScriptOrModuleName", classTable(bytecodeClasses[2], bytecodeClasses[3], 0, 1)},
		"objectBytecode":     {"JS_GetScriptOrModuleName", load(objectBytecode).Op(w.I32Load, 2, 64)},
		"bytecodeStart":      {"build_backtrace", load(bytecodeStart).I32(-1).Op(w.I32Xor)},
		"exception":          {"js_call_c_function", w.Code{}.Op(w.Drop).I64(exception)},
		"undefined":          {"js_call_c_function", w.Code{}.I64(undefined).Op(w.I64Store, 3, 0)},
		"tagObject":          {"JS_GetScriptOrModuleName", w.Code{}.I64(tagObject << 32).Op(w.I64LtU)},
	} {
		if !bytes.Contains(module.Code[int(indexes[use.function])-len(module.Imports)].Code, use.code) {
			t.Errorf("%s: %s has no % x", name, use.function, []byte(use.code))
		}
	}

	if !bytes.Equal(module.Globals[stackPointerGlobal].Init, w.Code{}.I32(oldStackTop)) {
		t.Errorf("the stack does not start at %d", oldStackTop)
	}
	if segment := module.Elements[0]; int(segment.Offset)+len(segment.Funcs) != int(module.Tables[0].Min) {
		t.Error("the element segment does not reach the end of the table")
	}
}

// classTable is the switch with which QuickJS accepts two classes and not those between.
func classTable(first, last int32, accept, refuse uint32) w.Code {
	code := w.Code{}.I32(-first).Op(w.I32Add).Op(w.BrTable, uint32(last-first+1), accept)
	for range last - first - 1 {
		code = append(code, byte(refuse))
	}
	return append(code, byte(accept))
}

func TestGlueDataLiesInTheOldStack(t *testing.T) {
	built, err := Module()
	if err != nil {
		t.Fatal(err)
	}
	module, err := w.Decode(built)
	if err != nil {
		t.Fatal(err)
	}
	last := len(module.Data) - 1
	if end := int(module.Data[last].Offset) + len(module.Data[last].Bytes); end > oldStackTop {
		t.Errorf("the glue's strings end at %d, in the heap", end)
	}
	if end := int(module.Data[last-1].Offset) + len(module.Data[last-1].Bytes); end > runtimeCell {
		t.Errorf("QuickJS's data ends at %d, among the glue's variables", end)
	}
}
