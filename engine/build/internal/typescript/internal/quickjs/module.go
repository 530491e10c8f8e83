// Package quickjs turns the QuickJS-NG reactor into a module that speaks the
// pack ABI. The module is the same for every pack: it reads its scripts from
// the pack's assets, and leaves the rest to the SDK, which it reaches through
// the global __wasmeval (see native.ts in the SDK).
package quickjs

import (
	"fmt"
	"slices"

	quickjswasi "github.com/aperturerobotics/go-quickjs-wasi-reactor"

	w "github.com/wasmeval/wasmeval/engine/wasmbin"
)

// The assets that the module runs, in this order.
const (
	GlobalsAsset = ".wasmeval/globals.js"
	BundleAsset  = ".wasmeval/evals.js"
)

// QuickJS gives no place for an invalid RegExp literal. It ends the shortest start of
// the bundle that fails without one; "@" keeps a start that parses from running.
const bootScript = `((host) => {
  const bundle = "` + BundleAsset + `";
  const read = (path) => host.asset(JSON.stringify({ op: "read", path })).content ?? "";
  const frameOf = (error) => error.stack.split("\n").find((frame) => frame.includes(bundle));
  const findRegExp = (source) => {
    let good = 0, bad = source.length;
    while (bad - good > 1) {
      const length = (good + bad) >> 1;
      try {
        host.evaluate(source.slice(0, length) + "\n@", bundle);
      } catch (error) {
        if (frameOf(error)) good = length;
        else bad = length;
      }
    }
    const lines = source.slice(0, bad).split("\n");
    return "    at the RegExp (" + bundle + ":" + lines.length + ":" + lines.at(-1).length + ")";
  };
  let loading;
  try {
    host.evaluate(read("` + GlobalsAsset + `"), "` + GlobalsAsset + `");
    loading = host.evaluate(read(bundle), bundle);
  } catch (error) {
    const stack = frameOf(error) ?? (error instanceof SyntaxError ? findRegExp(read(bundle)) : undefined);
    host.check(JSON.stringify({ op: "error", message: String(error), stack }));
    throw error;
  }
  return host.onList(loading);
})(__wasmeval)`

const (
	// As shipped, the stack is 64 KiB, unchecked, and just above the static data.
	stackSize = 1 << 20
	// C code that does not check the stack may use this much past the limit.
	stackMargin = 32 << 10

	// Reference counts free most garbage. Collecting cycles walks the whole heap,
	// so it waits until this much more is in use.
	growthBeforeCollectingAtLoad    = 64 << 20
	growthBeforeCollectingInAttempt = 8 << 20
)

// The addresses of the glue's variables, which its constant strings follow.
const (
	runtimeCell = oldStackTop - oldStackSize + 8*iota
	contextCell
	hostCell
	resultCell
	lastPCCell
	lastSiteCell
	subscription
	event   = subscription + 48
	strings = event + 32
)

var hostFunctions = []string{"send", "wait", "check", "judge", "sandbox", "asset", "log", "report"}

type glue struct {
	*w.Module
	// added is the number of imports that the glue added.
	added   uint32
	strings []byte
	receive uint32
	invoke  uint32
}

func signature(params []w.ValueType, results ...w.ValueType) w.FuncType {
	return w.FuncType{Params: params, Results: results}
}

func i32s(count int) []w.ValueType { return slices.Repeat([]w.ValueType{w.I32}, count) }

// Module builds the module.
func Module() ([]byte, error) {
	module, err := w.Decode(quickjswasi.QuickJSWASM)
	if err != nil {
		return nil, fmt.Errorf("decoding QuickJS: %w", err)
	}
	g := &glue{Module: module}
	if err := g.addImports(); err != nil {
		return nil, fmt.Errorf("adding imports to QuickJS: %w", err)
	}
	g.reportUsableSizes()
	g.locateEveryStatement()
	g.parseIntegersDirectly()
	g.receive = g.addReceive()
	g.invoke = g.addInvoke()
	g.Exports = []w.Export{
		{Name: "memory", Kind: w.KindMemory},
		{Name: "_initialize", Index: g.addInitialize()},
		{Name: "wasmeval_list", Index: g.addList()},
		{Name: "wasmeval_run", Index: g.addEntry("onRun")},
		{Name: "wasmeval_report", Index: g.addEntry("onReport")},
	}
	g.Data = append(g.Data, w.Data{Offset: strings, Bytes: g.strings})
	g.Customs = nil
	return g.Encode(), nil
}

func (g *glue) addImports() error {
	imports := []w.Import{
		{Module: "wasmeval", Name: "read", Type: g.AddType(signature(i32s(1)))},
		{Module: "wasmeval", Name: "output", Type: g.AddType(signature(i32s(2)))},
	}
	for _, name := range hostFunctions {
		imports = append(imports, w.Import{Module: "wasmeval", Name: name, Type: g.AddType(signature(i32s(2), w.I32))})
	}
	g.added = uint32(len(imports))
	_, err := g.AddFuncImports(imports...)
	return err
}

// c is the index of an export of QuickJS. A wrong name gives a module that is not valid.
func (g *glue) c(name string) uint32 {
	if index, found := g.Exported(name, w.KindFunc); found {
		return index
	}
	return w.NullFunc
}

func (g *glue) imported(name string) uint32 {
	return uint32(slices.IndexFunc(g.Imports, func(function w.Import) bool { return function.Name == name }))
}

// text returns the address of a C string.
func (g *glue) text(value string) int32 {
	address := strings + len(g.strings)
	g.strings = append(append(g.strings, value...), 0)
	return int32(address)
}

// pointer puts a function in the table, so that C can call it.
func (g *glue) pointer(function uint32) int32 {
	segment, table := &g.Elements[0], &g.Tables[0]
	segment.Funcs = append(segment.Funcs, function)
	table.Min++
	table.Max++
	return int32(table.Min - 1)
}

func load(code w.Code, cell int32) w.Code { return code.I32(cell).Op(w.I32Load, 2, 0) }

func context(code w.Code) w.Code { return load(code, contextCell) }

func host(code w.Code) w.Code { return code.I32(hostCell).Op(w.I64Load, 3, 0) }

// addReceive adds receive(length), which parses the host's latest message.
func (g *glue) addReceive() uint32 {
	const length, buffer = 0, 1
	code := w.Code{}.
		Op(w.LocalGet, length).I32(1).Op(w.I32Add).Op(w.Call, g.c("malloc")).Op(w.LocalTee, buffer).
		Op(w.Call, g.imported("read")).
		Op(w.LocalGet, buffer).Op(w.LocalGet, length).Op(w.I32Add).I32(0).Op(w.I32Store8, 0, 0)
	code = context(code).Op(w.LocalGet, buffer).Op(w.LocalGet, length).I32(g.text("reply")).Op(w.Call, g.c("JS_ParseJSON")).
		Op(w.LocalGet, buffer).Op(w.Call, g.c("free"))
	return g.AddFunc(signature(i32s(1), w.I64), i32s(1), code)
}

// addInvoke adds invoke(name, a, b, c), which calls a method of the SDK and
// returns whether that threw.
func (g *glue) addInvoke() uint32 {
	const name, arguments, method, count, frameSize = 0, 4, 5, 3, 32
	code := w.Code{}.Op(w.GlobalGet, stackPointerGlobal).I32(frameSize).Op(w.I32Sub).
		Op(w.LocalTee, arguments).Op(w.GlobalSet, stackPointerGlobal)
	for i := range uint32(count) {
		code = code.Op(w.LocalGet, arguments).Op(w.LocalGet, 1+i).Op(w.I64Store, 3, 8*i)
	}
	code = host(context(code)).Op(w.LocalGet, name).Op(w.Call, g.c("JS_GetPropertyStr")).Op(w.LocalSet, method)
	code = context(code).Op(w.LocalGet, method).I64(undefined).I32(count).Op(w.LocalGet, arguments).
		Op(w.Call, g.c("JS_Call")).I64(exception).Op(w.I64Eq).
		Op(w.LocalGet, arguments).I32(frameSize).Op(w.I32Add).Op(w.GlobalSet, stackPointerGlobal)
	return g.AddFunc(signature([]w.ValueType{w.I32, w.I64, w.I64, w.I64}, w.I32), []w.ValueType{w.I32, w.I64}, code)
}

// A rejection that cannot be tracked, as when the stack is full, could be a
// failure that nobody sees, so the tracker runs with half the margin to spare.
func (g *glue) addRejectionTracker() uint32 {
	const promise, reason, handled = 1, 2, 3
	moveLimit := func(code w.Code, by int32) w.Code {
		return load(load(code, runtimeCell), runtimeCell).Op(w.I32Load, 2, runtimeStackLimit).
			I32(by).Op(w.I32Add).Op(w.I32Store, 2, runtimeStackLimit)
	}
	code := moveLimit(w.Code{}, -stackMargin/2).I32(g.text("onRejection")).Op(w.LocalGet, promise).Op(w.LocalGet, reason).
		Op(w.LocalGet, handled).Op(w.I64ExtendI32U).I64(booleanTag).Op(w.I64Or).Op(w.Call, g.invoke)
	code = moveLimit(trapIf(code), stackMargin/2)
	return g.AddFunc(signature([]w.ValueType{w.I32, w.I64, w.I64, w.I32, w.I32}), nil, code)
}

func trapIf(code w.Code) w.Code { return code.Open(w.If).Op(w.Unreachable).Op(w.End) }

func (g *glue) collectAfter(code w.Code, growth int32) w.Code {
	return load(load(code, runtimeCell), runtimeCell).Op(w.I32Load, 2, runtimeMallocSize).
		I32(growth).Op(w.I32Add).Op(w.Call, g.c("JS_SetGCThreshold"))
}

func (g *glue) addInitialize() uint32 {
	const stack = 0
	code := w.Code{}.Op(w.Call, g.c("_initialize")).
		I32(stackSize).Op(w.Call, g.c("malloc")).Op(w.LocalTee, stack).
		I32(stackSize).Op(w.I32Add).Op(w.GlobalSet, stackPointerGlobal).
		I32(runtimeCell).Op(w.Call, g.c("JS_NewRuntime")).Op(w.I32Store, 2, 0)
	code = load(code, runtimeCell).Op(w.LocalGet, stack).I32(stackMargin).Op(w.I32Add).Op(w.I32Store, 2, runtimeStackLimit)
	code = g.collectAfter(code, growthBeforeCollectingAtLoad)
	code = load(code, runtimeCell).I32(g.pointer(g.addRejectionTracker())).I32(0).Op(w.Call, g.c("JS_SetHostPromiseRejectionTracker"))
	code = load(code.I32(contextCell), runtimeCell).Op(w.Call, g.c("JS_NewContext")).Op(w.I32Store, 2, 0)
	code = context(code.I32(hostCell)).Op(w.Call, g.c("JS_NewObject")).Op(w.I64Store, 3, 0)
	for _, native := range g.natives() {
		name := g.text(native.name)
		function := g.AddFunc(signature([]w.ValueType{w.I32, w.I64, w.I32, w.I32}, w.I64), i32s(nativeLocals), native.code)
		code = context(host(context(code)).I32(name)).I32(g.pointer(function)).I32(name).I32(native.arity).I32(plainNative).I32(0).
			Op(w.Call, g.c("JS_NewCFunction2")).Op(w.Call, g.c("JS_SetPropertyStr")).Op(w.Drop)
	}
	code = context(context(code)).Op(w.Call, g.c("JS_GetGlobalObject")).I32(g.text("__wasmeval"))
	code = host(code).Op(w.Call, g.c("JS_SetPropertyStr")).Op(w.Drop)
	return g.AddFunc(signature(nil), i32s(1), code)
}

func (g *glue) addList() uint32 {
	const listing, text = 1, 2
	code := context(w.Code{}).I32(g.text(bootScript)).I32(int32(len(bootScript))).I32(g.text("boot")).I32(evalScript).
		Op(w.Call, g.c("JS_Eval")).Op(w.LocalTee, listing).I64(exception).Op(w.I64Eq)
	code = context(trapIf(code)).I32(resultCell).Op(w.LocalGet, listing).I32(0).Op(w.Call, g.c("JS_ToCStringLen2")).Op(w.LocalTee, text)
	code = load(code, resultCell).Op(w.Call, g.imported("output"))
	code = context(code).Op(w.LocalGet, text).Op(w.Call, g.c("JS_FreeCString"))
	code = context(code).Op(w.LocalGet, listing).Op(w.Call, g.c("JS_FreeValue"))
	return g.AddFunc(signature(i32s(1)), []w.ValueType{w.I64, w.I32}, g.collectAfter(code, growthBeforeCollectingInAttempt))
}

// addEntry adds an export that hands its input to the SDK, which catches the
// eval's exceptions. One that escapes must not look like a normal end.
func (g *glue) addEntry(method string) uint32 {
	const length = 0
	code := w.Code{}.I32(g.text(method)).Op(w.LocalGet, length).Op(w.Call, g.receive).
		I64(undefined).I64(undefined).Op(w.Call, g.invoke)
	return g.AddFunc(signature(i32s(1)), nil, trapIf(code))
}
