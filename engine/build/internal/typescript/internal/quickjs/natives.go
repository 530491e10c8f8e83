package quickjs

import w "github.com/wasmeval/wasmeval/engine/wasmbin"

// native is a JavaScript function written in Wasm. It has the parameters of a
// JSCFunction (context, this, argc, argv) and then nativeLocals integers.
type native struct {
	name  string
	arity int32
	code  w.Code
}

const (
	argv         = 3
	firstLocal   = 4
	nativeLocals = 3
)

func (g *glue) natives() []native {
	natives := []native{
		{"evaluate", 2, g.evaluate()},
		{"quote", 1, g.quote()},
		{"drain", 0, g.drain()},
		{"site", 0, g.site()},
		{"sleep", 1, g.sleep()},
		{"seed", 2, g.seed()},
	}
	for _, name := range hostFunctions {
		natives = append(natives, native{name, 1, g.callHost(name)})
	}
	return natives
}

func argument(code w.Code, index uint32) w.Code {
	return code.Op(w.LocalGet, argv).Op(w.I64Load, 3, 8*index)
}

// stringArgument sets a local to an argument's text, and resultCell to its length.
func (g *glue) stringArgument(code w.Code, index, local uint32) w.Code {
	return argument(context(code).I32(resultCell), index).I32(0).Op(w.Call, g.c("JS_ToCStringLen2")).
		Op(w.LocalTee, local).Op(w.I32Eqz).Open(w.If).I64(exception).Op(w.Return).Op(w.End)
}

func (g *glue) freeString(code w.Code, local uint32) w.Code {
	return context(code).Op(w.LocalGet, local).Op(w.Call, g.c("JS_FreeCString"))
}

func (g *glue) integerArgument(code w.Code, index uint32) w.Code {
	return load(argument(context(code).I32(resultCell), index).Op(w.Call, g.c("JS_ToInt32")).Op(w.Drop), resultCell)
}

func (g *glue) callHost(name string) w.Code {
	const request = firstLocal
	code := g.stringArgument(w.Code{}, 0, request).Op(w.LocalGet, request)
	code = load(code, resultCell).Op(w.Call, g.imported(name))
	return g.freeString(code, request).Op(w.Call, g.receive)
}

// evaluate runs a source as a module with a name, and returns its promise.
func (g *glue) evaluate() w.Code {
	const source, name = firstLocal, firstLocal + 1
	code := g.stringArgument(g.stringArgument(w.Code{}, 1, name), 0, source)
	code = load(context(code).Op(w.LocalGet, source), resultCell).Op(w.LocalGet, name).I32(evalModule).Op(w.Call, g.c("JS_Eval"))
	return g.freeString(g.freeString(code, source), name)
}

func (g *glue) quote() w.Code {
	return argument(context(context(w.Code{})), 0).Op(w.Call, g.c("JS_DupValue")).Op(w.Call, toQuotedStringFree+g.added)
}

func (g *glue) drain() w.Code {
	const status = firstLocal
	return load(w.Code{}.Open(w.Loop), runtimeCell).I32(resultCell).Op(w.Call, g.c("JS_ExecutePendingJob")).
		Op(w.LocalTee, status).I32(0).Op(w.I32GtS).Op(w.BrIf, 0).Op(w.End).
		I64(exception).I64(undefined).Op(w.LocalGet, status).Op(w.Select)
}

// site returns line<<10 | column for the nearest JavaScript frame above its
// caller's, or 0 if there is none.
func (g *glue) site() w.Code {
	const frame, function, pc = firstLocal, firstLocal + 1, firstLocal + 2
	const columnBits, lastColumn = 10, 1<<10 - 1
	code := load(w.Code{}, runtimeCell).Op(w.I32Load, 2, runtimeFrame).Op(w.I32Load, 2, framePrevious).Op(w.LocalSet, frame).
		Open(w.Loop).
		Op(w.LocalGet, frame).Op(w.I32Load, 2, framePrevious).Op(w.LocalTee, frame).
		Op(w.I32Eqz).Open(w.If).I64(0).Op(w.Return).Op(w.End).
		Op(w.LocalGet, frame).Op(w.I32Load, 2, frameFunction+4).I32(tagObject).Op(w.I32Ne).Op(w.BrIf, 0).
		Op(w.LocalGet, frame).Op(w.I32Load, 2, frameFunction).Op(w.LocalSet, function).
		I32(1)
	for _, class := range bytecodeClasses {
		code = code.Op(w.LocalGet, function).Op(i32Load16U, 1, objectClass).I32(class).Op(w.I32Ne).Op(w.I32And)
	}
	code = code.Op(w.BrIf, 0).
		Op(w.LocalGet, frame).Op(w.I32Load, 2, framePC).Op(w.LocalTee, pc).Op(w.I32Eqz).Op(w.BrIf, 0).
		Op(w.End)

	// Finding a line takes time in proportion to the function, which at the top
	// level is the whole bundle. A loop that defines evals asks again and again.
	code = load(code, lastPCCell).Op(w.LocalGet, pc).Op(w.I32Ne).Open(w.If).
		I32(lastPCCell).Op(w.LocalGet, pc).Op(w.I32Store, 2, 0).
		I32(lastSiteCell).
		Op(w.LocalGet, function).Op(w.I32Load, 2, objectBytecode).Op(w.LocalTee, function).
		Op(w.LocalGet, pc).Op(w.LocalGet, function).Op(w.I32Load, 2, bytecodeStart).Op(w.I32Sub).I32(1).Op(w.I32Sub).
		I32(resultCell).Op(w.Call, findLineNumber+g.added).I32(columnBits).Op(w.I32Shl)
	code = load(load(code, resultCell).I32(lastColumn), resultCell).I32(lastColumn).Op(w.I32LtU).Op(w.Select).
		Op(w.I32Or).Op(w.I32Store, 2, 0).
		Op(w.End)
	return load(code, lastSiteCell).Op(w.I64ExtendI32U)
}

const i32Load16U w.Opcode = 0x2f

// sleep waits on WASI's monotonic clock.
func (g *glue) sleep() w.Code {
	const clockField, timeoutField, monotonic, nanosecondsPerMillisecond = 16, 24, 1, 1e6
	code := w.Code{}.I32(subscription).I32(monotonic).Op(w.I32Store, 2, clockField).I32(subscription)
	return g.integerArgument(code, 0).Op(w.I64ExtendI32U).I64(nanosecondsPerMillisecond).Op(w.I64Mul).Op(w.I64Store, 3, timeoutField).
		I32(subscription).I32(event).I32(1).I32(resultCell).Op(w.Call, g.imported("poll_oneoff")).Op(w.Drop).
		I64(undefined)
}

func (g *glue) seed() w.Code {
	code := w.Code{}
	for half := range uint32(2) {
		code = g.integerArgument(context(code), half).Op(w.I32Store, 2, contextRandomState+4*half)
	}
	return code.I64(undefined)
}
