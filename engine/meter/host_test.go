package meter

import (
	"errors"
	"strings"
	"testing"

	"context"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/wasmeval/wasmeval/engine/wasmbin"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

var (
	errFuel  = errors.New("out of fuel")
	errStack = errors.New("out of stack")
)

type engine func() wazero.RuntimeConfig

var compiler, interpreter engine = wazero.NewRuntimeConfigCompiler, wazero.NewRuntimeConfigInterpreter

// instance is a running module, with the least that a host must do for a metered one.
type instance struct {
	api.Module
	runtime     wazero.Runtime
	fuel, stack api.MutableGlobal
	// used is the fuel that is settled. The instance stops once that passes limit.
	used, limit, slice int64
	refuels            int
	grown              []uint32
}

func newInstance(t testing.TB, e engine) *instance {
	in := &instance{runtime: wazero.NewRuntimeWithConfig(t.Context(), e()), limit: 1 << 60, slice: 1 << 20}
	t.Cleanup(in.close)
	return in
}

func (in *instance) close() { in.runtime.Close(context.Background()) }

func (in *instance) instantiate(t testing.TB, code []byte) {
	t.Helper()
	compiled, err := in.runtime.CompileModule(t.Context(), code)
	must(t, err)
	for _, imported := range compiled.ImportedFunctions() {
		if module, _, _ := imported.Import(); module == wasi_snapshot_preview1.ModuleName {
			wasi_snapshot_preview1.MustInstantiate(t.Context(), in.runtime)
			break
		}
	}
	in.Module, err = in.runtime.InstantiateModule(t.Context(), compiled, wazero.NewModuleConfig().WithStartFunctions())
	must(t, err)
}

func startPlain(t testing.TB, e engine, module []byte) *instance {
	t.Helper()
	in := newInstance(t, e)
	in.instantiate(t, module)
	return in
}

func startMetered(t testing.TB, e engine, module []byte) *instance {
	t.Helper()
	metered, err := Instrument(module)
	must(t, err)
	in := newInstance(t, e)
	_, err = in.runtime.NewHostModuleBuilder(ImportModule).
		NewFunctionBuilder().WithGoFunction(api.GoFunc(in.refuel), nil, nil).Export(Refuel).
		NewFunctionBuilder().WithFunc(func(pages uint32) { in.grown = append(in.grown, pages) }).Export(Grow).
		NewFunctionBuilder().WithFunc(func() { panic(errStack) }).Export(Overflow).
		Instantiate(t.Context())
	must(t, err)
	in.instantiate(t, metered.Code)
	in.fuel = in.ExportedGlobal(FuelGlobal).(api.MutableGlobal)
	in.stack = in.ExportedGlobal(StackGlobal).(api.MutableGlobal)
	in.stack.Set(defaultStack())
	for _, segment := range metered.Data {
		in.Memory().Write(segment.Offset, segment.Bytes)
	}
	if in.ExportedFunction(StartExport) != nil {
		in.mustCall(t, StartExport)
	}
	return in
}

func defaultStack() uint64 { return limits.Limits{}.Get(limits.Stack) }

func (in *instance) refuel(context.Context, []uint64) {
	in.refuels++
	if in.used += in.slice - int64(in.fuel.Get()); in.used > in.limit {
		in.fuel.Set(uint64(in.slice))
		panic(errFuel)
	}
	in.fuel.Set(uint64(in.slice))
}

func (in *instance) call(name string, params ...uint64) ([]uint64, error) {
	if in.fuel != nil {
		in.fuel.Set(uint64(in.slice))
		defer func() { in.used += in.slice - int64(in.fuel.Get()) }()
	}
	return in.ExportedFunction(name).Call(context.Background(), params...)
}

func (in *instance) mustCall(t testing.TB, name string, params ...uint64) uint64 {
	t.Helper()
	results, err := in.call(name, params...)
	must(t, err)
	return append(results, 0)[0]
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// trap is an error without its stack trace.
func trap(err error) string {
	if err == nil {
		return ""
	}
	first, _, _ := strings.Cut(err.Error(), "\n")
	return first
}

type (
	code      = wasmbin.Code
	signature = wasmbin.FuncType
)

const (
	i32 = wasmbin.I32
	i64 = wasmbin.I64
)

func types(t ...ValueType) []ValueType { return t }

// withMain returns a module with one page of memory whose function 0 is exported as "main".
func withMain(s signature, locals []ValueType, body code) *wasmbin.Module {
	m := &wasmbin.Module{Memories: []wasmbin.Limits{{Min: 1}}}
	m.Exports = []wasmbin.Export{{Name: "main", Index: m.AddFunc(s, locals, body)}}
	return m
}

// repeat joins the code that each returns for 0 to n-1.
func repeat(n int, each func(c code, i uint32) code) (c code) {
	for i := range uint32(n) {
		c = each(c, i)
	}
	return c
}
