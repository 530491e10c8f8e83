package vm

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	w "github.com/wasmeval/wasmeval/engine/wasmbin"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

// letter leaves a new block that holds one byte in a local.
func letter(m *testModule, index uint32, value int) w.Code {
	return join(m.call("alloc", 1).Op(w.LocalSet, index), m.do("store_u8", local(index), value))
}

func TestPluginMessages(t *testing.T) {
	t.Setenv("EXTISM_ENABLE_WASI_OUTPUT", "1")
	eachEngine(t, func(t *testing.T, options Options) {
		m := plugin("send", "length", "load_u8", "load_u64", "input_offset", "input_length", "input_load_u8", "input_load_u64", "config_get", "log_warn", "fd_write")
		image := mustLoad(t, m.pack(
			m.call("send", m.call("input_offset")).Op(w.LocalSet, 0),
			m.report(m.call("length", local(0))), m.report(m.call("load_u64", local(0))), m.report(widen(m.call("load_u8", local(0).I64(8).Op(w.I64Add)))),
			m.report(m.call("input_length")), m.report(m.call("input_load_u64", 1)), m.report(widen(m.call("input_load_u8", 9))),
			m.report(m.call("config_get", m.call("alloc", 1))),
			m.do("log_warn", local(0)), store(100, constant(5<<32|2)), m.do("fd_write", 1, 100, 1, 200),
		), options)
		got := repeatable(t, image, "AAAAAAAAB")
		if got.err != nil || got.requests[0] != "AAAAAAAAB" || got.printed != "warn: AAAAAAAAB\nevals" || string(image.Listing()) != "[" {
			t.Fatal(got, string(image.Listing()))
		}
		got.requests = got.requests[1:]
		if want := []uint64{9, 0x4141414141414141, 'B', 9, 0x4241414141414141, 0, 0}; !slices.Equal(got.numbers(), want) {
			t.Errorf("got %x, want %x", got.numbers(), want)
		}
	})
}

func TestPluginStateDoesNotSurvive(t *testing.T) {
	m := plugin("var_get", "var_set", "load_u8", "load_u64")
	set := func(name, value int) w.Code {
		return join(letter(m, 0, name), letter(m, 1, value), m.do("var_set", local(0), local(1)))
	}
	m.export("__wasm_call_ctors", ":", set('a', 1))
	module := m.pack(
		letter(m, 0, 'a'), m.report(widen(m.call("load_u8", m.call("var_get", local(0))))),
		letter(m, 0, 'b'), m.report(m.call("var_get", local(0))),
		set('a', 2), set('b', 3),
		letter(m, 0, 'a'), m.report(widen(m.call("load_u8", m.call("var_get", local(0))))),
		m.call("alloc", 2<<20).I64(2<<20-8).Op(w.I64Add).Op(w.LocalSet, 0), m.report(m.call("load_u64", local(0))), m.do("store_u64", local(0), -1),
	)
	options := Options{CacheDir: t.TempDir(), Key: "key"}
	for range 2 {
		if got := repeatable(t, mustLoad(t, module, options), "{}"); got.err != nil || !slices.Equal(got.numbers(), []uint64{1, 0, 2, 0}) {
			t.Error(got.numbers(), got.err)
		}
	}
}

func TestHostilePlugins(t *testing.T) {
	block := func(m *testModule, offset int64) w.Code { return m.call("alloc", 16).I64(offset).Op(w.I64Add) }
	for _, test := range []struct {
		name string
		code fault.Code
		text string
		body func(*testModule) w.Code
	}{
		{"spins", fault.Fuel, "", func(*testModule) w.Code { return forever() }},
		{"spins in the kernel", fault.Fuel, "", func(m *testModule) w.Code { return forever(m.do("free", m.call("alloc", 1))) }},
		{"resets without end", fault.Fuel, "", func(m *testModule) w.Code { return forever(m.do("reset")) }},
		{"floods the log", fault.Fuel, "", func(m *testModule) w.Code { return forever(m.do("log_info", m.call("alloc", 900))) }},
		{"overwrites a block's size", fault.Guest, "outside its live", func(m *testModule) w.Code { return m.do("store_u64", block(m, -8), -12) }},
		{"overruns a block", fault.Guest, "outside its live", func(m *testModule) w.Code { return m.do("store_u64", block(m, 9), -1) }},
		{"overwrites the kernel's root", fault.Guest, "outside its live", func(m *testModule) w.Code { return m.do("store_u8", 1, 0) }},
		{"wraps an offset", fault.Guest, "outside its live", func(m *testModule) w.Code { return m.do("store_u8", block(m, 1<<32), 0) }},
		{"writes after free", fault.Guest, "outside its live", func(m *testModule) w.Code {
			return join(letter(m, 0, 1), m.do("free", local(0)), m.do("store_u8", local(0), 1))
		}},
		{"writes after reset", fault.Guest, "outside its live", func(m *testModule) w.Code {
			return join(letter(m, 0, 1), m.do("reset"), m.do("store_u8", local(0), 1))
		}},
		{"outputs everything", fault.Guest, "outside its live", func(m *testModule) w.Code { return m.do("output_set", block(m, 1), -1) }},
		{"sends half a block", fault.Guest, "not a live", func(m *testModule) w.Code { return m.do("log", block(m, 8)) }},
		{"sends too much", fault.Quota, "message-bytes", func(m *testModule) w.Code { return m.do("log", m.call("alloc", 1001)) }},
		{"allocates bytes without end", fault.Memory, "live Extism memory blocks", func(m *testModule) w.Code { return forever(m.do("alloc", 1)) }},
		{"allocates pages without end", fault.Memory, "memory limit", func(m *testModule) w.Code { return forever(m.do("alloc", 1<<16)) }},
		{"wraps a length", fault.Memory, "memory limit", func(m *testModule) w.Code { return m.do("alloc", -4) }},
		{"fills both memories", fault.Memory, "memory limit", func(m *testModule) w.Code { return join(m.do("alloc", 4<<20), grow(64)) }},
		{"fills its variables", fault.Quota, "variables", func(m *testModule) w.Code {
			name := join(m.call("alloc", 8).Op(w.LocalSet, 0), increment(), m.do("store_u64", local(0), w.Code{}.Op(w.GlobalGet, 0)))
			return forever(name, m.do("var_set", local(0), m.call("alloc", 1000)))
		}},
		{"calls http_request", fault.Denied, "http_request", func(m *testModule) w.Code { return m.do("http_request", 0, 0) }},
		{"returns 1", fault.Guest, "returned 1", func(*testModule) w.Code { return w.Code{}.I32(1).Op(w.Return) }},
		{"sets an error", fault.Guest, "!", func(m *testModule) w.Code { return join(letter(m, 0, '!'), m.do("error_set", local(0))) }},
	} {
		t.Run(test.name, func(t *testing.T) {
			m := plugin("free", "reset", "var_set", "http_request", "error_set", "log_info")
			module := m.pack(test.body(m))
			options := Options{CacheDir: t.TempDir(), Key: "key", Limits: limits.Limits{limits.Fuel: 400_000_000, limits.Memory: 8 << 20, limits.MessageBytes: 1000}}
			got := repeatable(t, mustLoad(t, module, options), "{}")
			wantFault(t, got.err, test.code, test.text)
			if warm := attempt(mustLoad(t, module, options), "{}"); !warm.equal(got) || got.memory > 8<<20 {
				t.Errorf("used %d fuel and %d bytes cold, and %d fuel warm", got.fuel, got.memory, warm.fuel)
			}
		})
	}
}

// The guard's list of blocks must follow the real kernel as that splits and reuses them.
func TestGuardMirrorsTheKernel(t *testing.T) {
	image := mustLoad(t, plugin().pack(), Options{})
	in, err := image.take()
	if err != nil {
		t.Fatal(err)
	}
	defer image.giveBack(in)
	in.begin(context.Background(), Call{Tank: limits.NewTank(nil)})
	random, k := rand.New(rand.NewPCG(1, 2)), in.kernel
	kernelLength := k.module.ExportedFunction("length")
	var offsets []uint64
	contents := map[uint64][]byte{}
	err = in.supervise(func() {
		for step := range 20_000 {
			if len(offsets) < 1+random.IntN(200) {
				data := bytes.Repeat([]byte{byte(step)}, 1+random.IntN(1<<random.IntN(15)))
				offset := k.put(data)
				offsets, contents[offset] = append(offsets, offset), data
				continue
			}
			index := random.IntN(len(offsets))
			offset := offsets[index]
			if !bytes.Equal(k.contents(offset), contents[offset]) || in.callFunction(kernelLength, offset) != uint64(len(contents[offset])) {
				t.Fatalf("step %d: the block at %d has changed", step, offset)
			}
			k.free(offset)
			offsets = slices.Delete(offsets, index, index+1)
		}
	})
	if err != nil || k.live != len(offsets) {
		t.Error(err, k.live, len(offsets))
	}
}
