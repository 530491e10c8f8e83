package vm

import (
	"bytes"
	"context"

	"github.com/tetratelabs/wazero"
)

// nativeModule is the binding whose messages lie in the guest's own memory.
const nativeModule = "wasmeval"

func (p *program) bindNative(ctx context.Context, code []byte, config wazero.RuntimeConfig) error {
	p.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	compiled, err := p.runtime.CompileModule(ctx, code)
	p.instantiate = func(in *instance) error {
		module, err := p.runtime.InstantiateModule(withMemories(in.self, in.memory), compiled, wazero.NewModuleConfig().WithName("").WithStartFunctions())
		if err == nil {
			in.module = module
		}
		return err
	}
	return err
}

func nativeFunction(name string) (hostFunction, bool) {
	switch name {
	case "read":
		return hostFunction{"i:", func(in *instance, stack []uint64) {
			in.Spend(uint64(len(in.reply)) / bytesPerFuel)
			copy(in.Bytes(uint32(stack[0]), uint64(len(in.reply))), in.reply)
		}}, true
	case "output":
		return hostFunction{"ii:", func(in *instance, stack []uint64) {
			in.output = bytes.Clone(in.message(stack))
		}}, true
	}
	return hostFunction{"ii:i", func(in *instance, stack []uint64) {
		in.reply = in.dispatch(name, in.message(stack))
		stack[0] = uint64(len(in.reply))
	}}, isDispatched(name)
}

// message returns the bytes that a pointer and a length on the stack stand for.
func (in *instance) message(stack []uint64) []byte {
	length := uint64(uint32(stack[1]))
	in.checkMessage(length)
	return in.Bytes(uint32(stack[0]), length)
}
