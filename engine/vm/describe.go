package vm

import (
	"slices"
	"strings"

	"github.com/tetratelabs/wazero/api"

	"github.com/wasmeval/wasmeval/engine/meter"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const abiHint = "docs/abi.md lists what a pack may import and must export"

// description is what the vm must know about metered code to run it.
type description struct {
	// CodeKey names the cache entry that holds the machine code.
	CodeKey  string
	Extism   bool
	Imports  []importName
	Globals  []string
	MaxPages uint32
	// Entries are the exports of the ABI that the guest has.
	Entries []string
	// Initialisers are the exports that run before them, in order.
	Initialisers []string
}

type importName struct{ Module, Name string }

// signature lists parameters, a colon, then results: i is i32, I is i64, f is f32 and F is f64.
type signature string

func (s signature) types() (params, results []api.ValueType) {
	const letters = "iIfF"
	types := [...]api.ValueType{api.ValueTypeI32, api.ValueTypeI64, api.ValueTypeF32, api.ValueTypeF64}
	list := &params
	for _, letter := range s {
		if letter == ':' {
			list = &results
		} else {
			*list = append(*list, types[strings.IndexRune(letters, letter)])
		}
	}
	return params, results
}

func (s signature) matches(params, results []api.ValueType) bool {
	wantParams, wantResults := s.types()
	return slices.Equal(params, wantParams) && slices.Equal(results, wantResults)
}

func formatType(params, results []api.ValueType) string {
	list := func(types []api.ValueType) string {
		names := make([]string, len(types))
		for i, valueType := range types {
			names[i] = api.ValueTypeName(valueType)
		}
		return "(" + strings.Join(names, ", ") + ")"
	}
	return list(params) + " -> " + list(results)
}

// describe refuses a module that does not speak the ABI.
func describe(module *meter.Module) (description, error) {
	d := description{CodeKey: cacheKey("code", module.Code), Globals: module.Globals, MaxPages: module.MaxPages}
	if err := d.addImports(module.Imports); err != nil {
		return d, err
	}
	return d, d.addExports(module.Exports)
}

func (d *description) addImports(imports []meter.Import) error {
	native := false
	for _, imported := range imports {
		name, shown := importName{imported.Module, imported.Name}, imported.Module
		if shown == meter.ExtismGuardModule {
			shown = meter.ExtismKernelModule
		}
		function, known := lookupImport(name)
		if !known || name.Module == meter.ImportModule {
			return fault.New(fault.Usage, "the pack imports %.100q from %.100q, which the host does not provide", name.Name, shown).WithHint(abiHint)
		}
		if !function.signature.matches(imported.Params, imported.Results) {
			return fault.New(fault.Usage, "the pack imports %q from %q as %s, but its type is %s", name.Name, shown,
				formatType(imported.Params, imported.Results), formatType(function.signature.types())).WithHint(abiHint)
		}
		native = native || name.Module == nativeModule
		d.Extism = d.Extism || name.Module == extismUserModule || name.Module == meter.ExtismGuardModule
		if !slices.Contains(d.Imports, name) {
			d.Imports = append(d.Imports, name)
		}
	}
	if native && d.Extism {
		return fault.New(fault.Usage, "the pack imports from both %q and Extism, but may use only one binding", nativeModule).WithHint(abiHint)
	}
	for _, name := range []string{meter.Refuel, meter.Grow, meter.Overflow} {
		d.Imports = append(d.Imports, importName{meter.ImportModule, name})
	}
	return nil
}

func (d *description) addExports(exports []meter.Export) error {
	byName := map[string]meter.Export{}
	for _, export := range exports {
		byName[export.Name] = export
	}
	type wanted struct {
		name      string
		signature signature
		list      *[]string
	}
	wants := []wanted{{meter.StartExport, ":", &d.Initialisers}, {"_initialize", ":", &d.Initialisers}}
	entry := signature("i:")
	if d.Extism {
		// Extism hosts also start the runtimes of C commands and of Haskell.
		if _, reactor := byName["_initialize"]; !reactor {
			wants = append(wants, wanted{"__wasm_call_ctors", ":", &d.Initialisers})
		}
		wants, entry = append(wants, wanted{"hs_init", "ii:", &d.Initialisers}), ":i"
	}
	for _, name := range []string{ListExport, RunExport, ReportExport} {
		if _, exported := byName[name]; !exported && name != ReportExport {
			return fault.New(fault.Usage, "the module is not a pack: it does not export the function %s", name).WithHint(abiHint)
		}
		wants = append(wants, wanted{name, entry, &d.Entries})
	}
	for _, want := range wants {
		export, exported := byName[want.name]
		if !exported {
			continue
		}
		if !want.signature.matches(export.Params, export.Results) {
			return fault.New(fault.Usage, "the pack exports %s as %s, but its type must be %s", want.name,
				formatType(export.Params, export.Results), formatType(want.signature.types())).WithHint(abiHint)
		}
		*want.list = append(*want.list, want.name)
	}
	return nil
}
