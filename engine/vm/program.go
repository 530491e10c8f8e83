package vm

import (
	"context"
	"errors"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/wasmeval/wasmeval/engine/meter"
	"github.com/wasmeval/wasmeval/engine/vm/internal/wasi"
)

// program is compiled code, linked to the host's functions.
type program struct {
	description
	runtime wazero.Runtime
	// engine is nil unless the machine code came through the disk cache.
	engine wazero.CompilationCache
	// instantiate sets the instance's module and memories.
	instantiate func(*instance) error
}

type hostFunction struct {
	signature signature
	// run finds its parameters on the stack, and leaves its result there.
	run func(in *instance, stack []uint64)
}

func lookupImport(name importName) (hostFunction, bool) {
	switch name.Module {
	case meter.ImportModule:
		return meterFunction(name.Name)
	case wasi.Module:
		return wasiFunction(name.Name)
	case nativeModule:
		return nativeFunction(name.Name)
	case extismUserModule:
		return extismUserFunction(name.Name)
	case meter.ExtismGuardModule:
		return guardFunction(name.Name)
	}
	return hostFunction{}, false
}

func wasiFunction(name string) (hostFunction, bool) {
	function, known := wasi.Lookup(name)
	return hostFunction{signature(function.Signature), func(in *instance, stack []uint64) {
		stack[0] = function.Run(&in.wasi, stack)
	}}, known
}

func link(ctx context.Context, d description, code []byte, config wazero.RuntimeConfig) (*program, error) {
	p := &program{description: d}
	bind := p.bindNative
	if d.Extism {
		bind = p.bindExtism
	}
	err := bind(ctx, code, config.WithDebugInfoEnabled(false))
	if err == nil {
		err = p.provideImports()
	}
	if err != nil {
		return nil, errors.Join(err, p.close())
	}
	return p, nil
}

// provideImports defines only the functions that the guest names, as each costs time to compile.
func (p *program) provideImports() error {
	modules := map[string]wazero.HostModuleBuilder{}
	for _, name := range p.Imports {
		if modules[name.Module] == nil {
			modules[name.Module] = p.runtime.NewHostModuleBuilder(name.Module)
		}
		function, _ := lookupImport(name)
		params, results := function.signature.types()
		run := function.run
		// The meter's own calls are paid for by what causes them.
		if name.Module != meter.ImportModule {
			run = func(in *instance, stack []uint64) {
				in.Spend(callFuel)
				function.run(in, stack)
			}
		}
		modules[name.Module].NewFunctionBuilder().WithGoFunction(api.GoFunc(func(ctx context.Context, stack []uint64) {
			run(ctx.Value(instanceKey{}).(*instance), stack)
		}), params, results).Export(name.Name)
	}
	for _, module := range modules {
		if _, err := module.Instantiate(context.Background()); err != nil {
			return err
		}
	}
	return nil
}

func (p *program) close() error {
	var err error
	if p.runtime != nil {
		err = p.runtime.Close(context.Background())
	}
	if p.engine != nil {
		err = errors.Join(err, p.engine.Close(context.Background()))
	}
	return err
}
