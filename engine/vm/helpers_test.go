package vm

import (
	"context"
	"encoding/binary"
	"errors"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/engine/meter"
	"github.com/wasmeval/wasmeval/engine/vm/internal/wasi"
	w "github.com/wasmeval/wasmeval/engine/wasmbin"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

const testListing = `{"evals":[]}`

// testModule builds a pack with one page of memory, which starts with the listing,
// and one mutable i64 global.
type testModule struct {
	w.Module
	extism  bool
	indexes map[string]uint32
}

func funcType(s signature) w.FuncType {
	params, results := s.types()
	return w.FuncType{Params: params, Results: results}
}

// newTestModule imports each named function from wherever the binding has it.
func newTestModule(extism bool, imports ...string) *testModule {
	m := &testModule{extism: extism, indexes: map[string]uint32{}}
	m.Memories = []w.Limits{{Min: 1}}
	m.Data = []w.Data{{Bytes: []byte(testListing)}}
	m.AddGlobal(w.Global{Type: w.I64, Mutable: true, Init: w.Code{}.I64(0)})
	modules := []string{nativeModule, wasi.Module}
	if extism {
		modules = []string{extismUserModule, meter.ExtismGuardModule, wasi.Module}
	}
	for _, name := range imports {
		for _, module := range modules {
			if function, known := lookupImport(importName{module, name}); known {
				m.addImport(strings.Replace(module, meter.ExtismGuardModule, meter.ExtismKernelModule, 1), name, function.signature)
			}
		}
	}
	return m
}

func native(imports ...string) *testModule {
	return newTestModule(false, append(imports, "output", "read", "log")...)
}

func (m *testModule) addImport(module, name string, s signature) *testModule {
	m.indexes[name] = uint32(len(m.Imports))
	m.Imports = append(m.Imports, w.Import{Module: module, Name: name, Type: m.AddType(funcType(s))})
	return m
}

// call takes integers as constants of the parameter's type, and code as it is.
func (m *testModule) call(name string, args ...any) w.Code {
	index, imported := m.indexes[name]
	if !imported {
		panic(name + " is not imported")
	}
	var code w.Code
	for i, arg := range args {
		if operand, isCode := arg.(w.Code); isCode {
			code = append(code, operand...)
		} else if m.TypeOf(index).Params[i] == w.I64 {
			code = code.I64(int64(arg.(int)))
		} else {
			code = code.I32(int32(arg.(int)))
		}
	}
	return code.Op(w.Call, index)
}

// do is call without the result.
func (m *testModule) do(name string, args ...any) w.Code {
	code := m.call(name, args...)
	if len(m.TypeOf(m.indexes[name]).Results) > 0 {
		return code.Op(w.Drop)
	}
	return code
}

// export adds a function with two i64 locals after its parameters.
func (m *testModule) export(name string, s signature, body ...w.Code) *testModule {
	index := m.AddFunc(funcType(s), []w.ValueType{w.I64, w.I64}, join(body...))
	m.Exports = append(m.Exports, w.Export{Name: name, Index: index})
	return m
}

// pack completes the module with a listing and the body of wasmeval_run.
func (m *testModule) pack(run ...w.Code) []byte {
	if m.extism {
		list := join(m.call("alloc", 2).Op(w.LocalSet, 0), m.do("store_u8", local(0), int('[')), m.do("output_set", local(0), 1))
		return m.export(ListExport, ":i", list.I32(0)).export(RunExport, ":i", join(run...).I32(0)).Encode()
	}
	return m.export(ListExport, "i:", m.do("output", 0, len(testListing))).export(RunExport, "i:", run...).Encode()
}

// report sends an i64 to the host, which lists it in numbers.
func (m *testModule) report(value w.Code) w.Code {
	if m.extism {
		return join(m.call("alloc", 8).Op(w.LocalSet, 1), m.do("store_u64", local(1), value), m.do("log", local(1)))
	}
	return join(store(64, value), m.do("log", 64, 8))
}

func join(codes ...w.Code) w.Code {
	var joined w.Code
	for _, code := range codes {
		joined = append(joined, code...)
	}
	return joined
}

func local(index uint32) w.Code { return w.Code{}.Op(w.LocalGet, index) }

func constant(value int64) w.Code { return w.Code{}.I64(value) }

func widen(value w.Code) w.Code { return value.Op(w.I64ExtendI32U) }

func load(address int32) w.Code { return w.Code{}.I32(address).Op(w.I64Load, 0, 0) }

func store(address int32, value w.Code) w.Code {
	return join(w.Code{}.I32(address), value).Op(w.I64Store, 0, 0)
}

func grow(pages int32) w.Code { return w.Code{}.I32(pages).Op(w.MemoryGrow, 0).Op(w.Drop) }

func forever(body ...w.Code) w.Code {
	return join(w.Code{}.Open(w.Loop), join(body...)).Op(w.Br, 0).Op(w.End)
}

// testHost replies with the request, unless it is given another way to.
type testHost struct {
	serve    func(function string, request []byte) ([]byte, error)
	requests []string
	printed  strings.Builder
}

func (h *testHost) Call(function string, request []byte) ([]byte, error) {
	if h.serve != nil {
		return h.serve(function, request)
	}
	h.requests = append(h.requests, string(request))
	return []byte(string(request)), nil
}

func (h *testHost) Print(text []byte) {
	if h.printed.Len() < 1<<20 {
		h.printed.Write(text)
	}
}

func withHost(options Options) Options {
	if options.NewInitHost == nil {
		options.NewInitHost = func(*limits.Tank) Host { return &testHost{} }
	}
	return options
}

func mustLoad(t testing.TB, module []byte, options Options) *Image {
	t.Helper()
	image, err := Load(context.Background(), module, withHost(options))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := image.Close(); err != nil {
			t.Error(err)
		}
	})
	return image
}

// result is all that can be seen of a call.
type result struct {
	requests []string
	printed  string
	fuel     uint64
	memory   uint64
	err      error
}

func (r result) numbers() []uint64 {
	var numbers []uint64
	for _, request := range r.requests {
		numbers = append(numbers, binary.LittleEndian.Uint64([]byte(request)))
	}
	return numbers
}

func (r result) equal(other result) bool {
	sameError := r.err == nil && other.err == nil || r.err != nil && other.err != nil && r.err.Error() == other.err.Error()
	return sameError && r.fuel == other.fuel && r.memory == other.memory && r.printed == other.printed &&
		strings.Join(r.requests, "\x00") == strings.Join(other.requests, "\x00")
}

func attempt(image *Image, input string) result {
	return attemptWith(context.Background(), image, Call{Input: []byte(input)}, &testHost{})
}

func attemptWith(ctx context.Context, image *Image, call Call, host *testHost) result {
	call.Export, call.Host = RunExport, host
	if call.Tank == nil {
		call.Tank = limits.NewTank(image.limits)
	}
	outcome, err := image.Call(ctx, call)
	return result{host.requests, host.printed.String(), call.Tank.Used(), outcome.MemoryBytes, err}
}

// repeatable returns the result of a new instance, having checked that a reused one agrees.
func repeatable(t *testing.T, image *Image, input string) result {
	t.Helper()
	first := attempt(image, input)
	for range 2 {
		if again := attempt(image, input); !again.equal(first) {
			t.Fatalf("a reused instance gave %.300v, but a new one gave %.300v", again, first)
		}
	}
	return first
}

func wantFault(t *testing.T, err error, code fault.Code, text string) {
	t.Helper()
	coded, ok := errors.AsType[*fault.Error](err)
	if !ok || coded.Code != code || !strings.Contains(coded.Message, text) {
		t.Fatalf("got %#v, want a %s error with %q", err, code, text)
	}
	if strings.Contains(coded.Message, "0x") || strings.Contains(coded.Message, ".go:") {
		t.Fatalf("the error shows the host's insides: %s", coded.Message)
	}
}

func plugin(imports ...string) *testModule {
	return newTestModule(true, append(imports, "alloc", "store_u8", "store_u64", "output_set", "log")...)
}
