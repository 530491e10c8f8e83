package vm

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	extism "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// extismUserModule is the binding whose messages lie in blocks of the Extism kernel.
const extismUserModule = "extism:host/user"

// bindExtism has go-sdk compile and instantiate the plugin and its kernel. Its
// WASI, and with that its use of the host's output, stays off.
func (p *program) bindExtism(ctx context.Context, code []byte, config wazero.RuntimeConfig) error {
	manifest := extism.Manifest{Wasm: []extism.Wasm{extism.WasmData{Data: code}}}
	compiled, err := extism.NewCompiledPlugin(ctx, manifest, extism.PluginConfig{RuntimeConfig: config}, nil)
	if err != nil {
		return err
	}
	p.runtime = privateField[wazero.Runtime](compiled, "runtime")
	p.instantiate = func(in *instance) error {
		if err := in.addKernel(); err != nil {
			return err
		}
		plugin, err := compiled.Instance(withMemories(in.self, in.kernel.memory, in.memory), extism.PluginInstanceConfig{})
		if err != nil {
			return err
		}
		in.module = privateField[api.Module](plugin, "mainModule")
		in.kernel.attach(privateField[api.Module](plugin, "extism"))
		return nil
	}
	return nil
}

// privateField reads the wazero objects that go-sdk keeps to itself. Without them
// there is no way to set a plugin's fuel, or to reset it rather than make another.
func privateField[T any](object any, name string) T {
	return *(*T)(reflect.ValueOf(object).Elem().FieldByName(name).Addr().UnsafePointer())
}

func extismUserFunction(name string) (hostFunction, bool) {
	return hostFunction{"I:I", func(in *instance, stack []uint64) {
		stack[0] = in.kernel.put(in.dispatch(name, in.kernel.message(stack[0])))
	}}, isDispatched(name)
}

// guardFunction stands between a plugin and each function of extism:host/env.
func guardFunction(name string) (hostFunction, bool) {
	guard := func(s signature, run func(k *kernel, stack []uint64)) (hostFunction, bool) {
		return hostFunction{s, func(in *instance, stack []uint64) { run(in.kernel, stack) }}, true
	}
	switch name {
	case "alloc":
		return guard("I:I", func(k *kernel, s []uint64) { s[0] = k.alloc(s[0]) })
	case "free":
		return guard("I:", func(k *kernel, s []uint64) { k.free(s[0]) })
	case "length", "length_unsafe":
		return guard("I:I", func(k *kernel, s []uint64) { s[0] = uint64(len(k.contents(s[0]))) })
	case "load_u8":
		return guard("I:i", func(k *kernel, s []uint64) { s[0] = k.load(s[0], 1) })
	case "load_u64":
		return guard("I:I", func(k *kernel, s []uint64) { s[0] = k.load(s[0], 8) })
	case "store_u8":
		return guard("Ii:", func(k *kernel, s []uint64) { k.store(s[0], 1, s[1]) })
	case "store_u64":
		return guard("II:", func(k *kernel, s []uint64) { k.store(s[0], 8, s[1]) })
	case "input_load_u8":
		return guard("I:i", func(k *kernel, s []uint64) { s[0] = k.loadInput(s[0], 1) })
	case "input_load_u64":
		return guard("I:I", func(k *kernel, s []uint64) { s[0] = k.loadInput(s[0], 8) })
	case "input_set":
		return guard("II:", func(k *kernel, s []uint64) { k.input = k.checked(s[0], s[1]) })
	case "input_offset":
		return guard(":I", func(k *kernel, s []uint64) { s[0] = k.input.offset })
	case "input_length":
		return guard(":I", func(k *kernel, s []uint64) { s[0] = k.input.length })
	case "output_set":
		return guard("II:", func(k *kernel, s []uint64) { k.output = k.checked(s[0], s[1]) })
	case "output_offset":
		return guard(":I", func(k *kernel, s []uint64) { s[0] = k.output.offset })
	case "output_length":
		return guard(":I", func(k *kernel, s []uint64) { s[0] = k.output.length })
	case "error_set":
		return guard("I:", func(k *kernel, s []uint64) { k.failure = k.checked(s[0], uint64(len(k.contents(s[0])))) })
	case "error_get":
		return guard(":I", func(k *kernel, s []uint64) { s[0] = k.failure.offset })
	case "reset":
		return guard(":", func(k *kernel, _ []uint64) { k.freeAll() })
	case "memory_bytes":
		return guard(":I", func(k *kernel, s []uint64) { s[0] = uint64(len(k.memory.bytes)) })
	case "var_get":
		return guard("I:I", func(k *kernel, s []uint64) { s[0] = k.put(k.vars[string(k.take(s[0]))]) })
	case "var_set":
		return guard("II:", func(k *kernel, s []uint64) { k.setVar(s[0], s[1]) })
	case "config_get":
		return guard("I:I", func(k *kernel, s []uint64) {
			k.free(s[0])
			s[0] = 0
		})
	case "get_log_level", "http_status_code":
		// Level 0 lets every message through.
		return guard(":i", func(_ *kernel, s []uint64) { s[0] = 0 })
	case "http_headers":
		return guard(":I", func(_ *kernel, s []uint64) { s[0] = 0 })
	case "http_request":
		return guard("II:I", func(k *kernel, _ []uint64) {
			k.owner.Abort(fault.New(fault.Denied, "the pack called http_request, but a pack cannot use the network").
				WithHint("reach a service through the agent, or put the data in the pack's assets"))
		})
	case "log_trace", "log_debug", "log_info", "log_warn", "log_error":
		level := strings.TrimPrefix(name, "log_")
		return guard("I:", func(k *kernel, s []uint64) {
			text := k.take(s[0])
			k.owner.Spend(uint64(len(text)))
			k.owner.Print(fmt.Appendf(nil, "%s: %s\n", level, text))
		})
	}
	return hostFunction{}, false
}
