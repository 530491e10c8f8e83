package meter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine/wasmbin"
)

// reserved starts the name of everything that the meter imports or exports.
const reserved = "wasmeval:"

// rewriter builds the metered module. Indices in the guest's code are checked
// against the guest's module, so it cannot name anything that is added here.
type rewriter struct {
	guest  *wasmbin.Module
	out    *wasmbin.Module
	result Module

	fuel, stack  uint32
	helpers      helpers
	passive      map[uint32]passiveSegment
	resultTypes  map[uint32]uint32
	compileTotal int64
	// passesVectors is set if a v128 can reach a function from a call or a global.
	passesVectors bool
}

// Instrument validates and rewrites a module. The result depends on the module
// alone, never on limits. Its Data points into module.
func Instrument(module []byte) (*Module, error) {
	result, err := instrument(module)
	if err != nil {
		return nil, fmt.Errorf("the module is refused: %w", err)
	}
	return result, nil
}

func instrument(module []byte) (*Module, error) {
	guest, err := wasmbin.Decode(module)
	if err != nil {
		return nil, err
	}
	r := newRewriter(guest)
	if err := r.splitData(); err != nil {
		return nil, err
	}
	if err := guest.Validate(r.rewriteBody); err != nil {
		return nil, err
	}
	for _, step := range []func() error{r.linkImports, r.linkExports, r.linkGlobals, r.fillTables} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	r.result.Code = r.out.Encode()
	return &r.result, nil
}

func newRewriter(guest *wasmbin.Module) *rewriter {
	out := &wasmbin.Module{
		Types:    slices.Clone(guest.Types),
		Imports:  slices.Clone(guest.Imports),
		Funcs:    slices.Clone(guest.Funcs),
		Tables:   guest.Tables,
		Memories: guest.Memories,
		Globals:  slices.Clone(guest.Globals),
		Code:     make([]wasmbin.Body, len(guest.Code)),
	}
	if len(out.Memories) == 0 {
		out.Memories = []wasmbin.Limits{{HasMax: true}}
	}
	r := &rewriter{guest: guest, out: out, passive: map[uint32]passiveSegment{}, resultTypes: map[uint32]uint32{}}
	r.result.InitialPages, r.result.MaxPages = out.Memories[0].Min, 1<<32/wasmbin.PageSize
	if out.Memories[0].HasMax {
		r.result.MaxPages = out.Memories[0].Max
	}
	counter := wasmbin.Global{Type: wasmbin.I64, Mutable: true, Init: wasmbin.Code{}.I64(0)}
	r.fuel, r.stack = out.AddGlobal(counter), out.AddGlobal(counter)
	r.addHelpers()
	r.passesVectors = slices.ContainsFunc(guest.Types, func(t wasmbin.FuncType) bool { return slices.Contains(t.Results, wasmbin.V128) }) ||
		slices.ContainsFunc(guest.Globals, func(g wasmbin.Global) bool { return g.Type == wasmbin.V128 })
	return r
}

// moved is the new index of one of the guest's functions.
func (r *rewriter) moved(function uint32) uint32 {
	if int(function) < len(r.guest.Imports) || function == wasmbin.NullFunc {
		return function
	}
	return function + uint32(len(r.out.Imports)-len(r.guest.Imports))
}

func (r *rewriter) linkImports() error {
	for i, imported := range r.guest.Imports {
		if strings.HasPrefix(imported.Module, reserved) {
			return fmt.Errorf("it imports from %q, which is reserved", imported.Module)
		}
		if imported.Module == "" {
			return fmt.Errorf("it imports %q from a module with no name", imported.Name)
		}
		if imported.Module == ExtismKernelModule {
			r.out.Imports[i].Module = ExtismGuardModule
		}
		signature := r.guest.Types[imported.Type]
		if !isNumeric(signature.Params...) || !isNumeric(signature.Results...) {
			return fmt.Errorf("its import %q passes vectors or references", imported.Name)
		}
		r.result.Imports = append(r.result.Imports, Import{r.out.Imports[i].Module, imported.Name, signature.Params, signature.Results})
	}
	return nil
}

func (r *rewriter) linkExports() error {
	for _, export := range r.guest.Exports {
		if strings.HasPrefix(export.Name, reserved) || export.Name == MemoryExport && export.Kind != wasmbin.KindMemory {
			return fmt.Errorf("it exports %q, which is reserved", export.Name)
		}
		if export.Kind != wasmbin.KindFunc {
			continue
		}
		// A reference would show the host's addresses, and no ABI needs one.
		if signature := r.guest.TypeOf(export.Index); isNumeric(signature.Params...) && isNumeric(signature.Results...) {
			r.exportFunc(export.Name, export.Index)
		}
	}
	if r.guest.Start != nil {
		r.exportFunc(StartExport, *r.guest.Start)
	}
	r.export(MemoryExport, wasmbin.KindMemory, 0)
	return nil
}

func (r *rewriter) exportFunc(name string, function uint32) {
	signature, index := r.guest.TypeOf(function), r.moved(function)
	if int(function) < len(r.guest.Imports) {
		// wazero cannot call a host function that a module exports again.
		index = r.out.AddFunc(signature, nil, forward(len(signature.Params)).Op(wasmbin.Call, function))
	}
	r.export(name, wasmbin.KindFunc, index)
	r.result.Exports = append(r.result.Exports, Export{name, signature.Params, signature.Results})
}

func (r *rewriter) export(name string, kind wasmbin.Kind, index uint32) {
	r.out.Exports = append(r.out.Exports, wasmbin.Export{Name: name, Kind: kind, Index: index})
}

func (r *rewriter) linkGlobals() error {
	for i, global := range r.out.Globals {
		switch index := uint32(i); {
		case index == r.fuel:
			r.export(FuelGlobal, wasmbin.KindGlobal, index)
		case index == r.stack:
			r.export(StackGlobal, wasmbin.KindGlobal, index)
		case global.Mutable && !isNumeric(global.Type):
			return fmt.Errorf("global %d is a mutable vector or reference, which a snapshot cannot restore", i)
		case global.Mutable:
			name := fmt.Sprint(reserved, "global:", i)
			r.export(name, wasmbin.KindGlobal, index)
			r.result.Globals = append(r.result.Globals, name)
		case wasmbin.Opcode(global.Init[0]) == wasmbin.RefFunc:
			r.out.Globals[i].Init = r.someFuncRef()
		}
	}
	return nil
}

// fillTables keeps the active element segments. Without table.init, the rest have no use.
func (r *rewriter) fillTables() error {
	for _, element := range r.guest.Elements {
		if element.Mode != wasmbin.Active {
			continue
		}
		if uint64(element.Offset)+uint64(len(element.Funcs)) > uint64(r.guest.Tables[element.Table].Min) {
			return errors.New("an element segment lies outside its table")
		}
		for i, function := range element.Funcs {
			element.Funcs[i] = r.moved(function)
		}
		r.out.Elements = append(r.out.Elements, element)
	}
	return nil
}

func isNumeric(types ...ValueType) bool {
	return !slices.ContainsFunc(types, func(t ValueType) bool { return t < wasmbin.F64 })
}
