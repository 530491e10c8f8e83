// Package wasmbin decodes, validates and encodes WebAssembly 2.0 modules from
// untrusted bytes. It accepts what a pack can be: a module that imports only
// functions.
package wasmbin

import (
	"fmt"
	"slices"
)

// PageSize is the size in bytes of a page of memory.
const PageSize = 64 << 10

// ValueType is the type of a value. It has the same codes as wazero's api.ValueType.
type ValueType = byte

// Every value type.
const (
	I32       ValueType = 0x7f
	I64       ValueType = 0x7e
	F32       ValueType = 0x7d
	F64       ValueType = 0x7c
	V128      ValueType = 0x7b
	FuncRef   ValueType = 0x70
	ExternRef ValueType = 0x6f
)

// Kind says what an export refers to.
type Kind byte

// Every kind.
const (
	KindFunc Kind = iota
	KindTable
	KindMemory
	KindGlobal
)

// Mode says when a segment is applied.
type Mode byte

// Every mode. Only element segments can be declarative.
const (
	Active Mode = iota
	Passive
	Declarative
)

// NullFunc stands for a null reference in an element segment.
const NullFunc = ^uint32(0)

// Module is a decoded module. Its byte slices point into the decoded bytes.
type Module struct {
	Types   []FuncType
	Imports []Import
	// Funcs holds the type index of each body in Code.
	Funcs    []uint32
	Tables   []Table
	Memories []Limits
	Globals  []Global
	Exports  []Export
	Start    *uint32
	Elements []Element
	// HasDataCount declares the number of data segments ahead of the code, which
	// memory.init and data.drop require.
	HasDataCount bool
	Code         []Body
	Data         []Data
	// Customs are encoded after every other section.
	Customs []Custom
}

// FuncType is a function's signature.
type FuncType struct{ Params, Results []ValueType }

// Import is an imported function.
type Import struct {
	Module, Name string
	Type         uint32
}

// Limits is the size of a memory in pages, or of a table in elements.
type Limits struct {
	Min, Max uint32
	HasMax   bool
}

// Table is a table of references.
type Table struct {
	Type ValueType
	Limits
}

// Global is a global variable.
type Global struct {
	Type    ValueType
	Mutable bool
	// Init is one constant instruction, with no end.
	Init Code
}

// Export gives a name to a function, table, memory or global.
type Export struct {
	Name  string
	Kind  Kind
	Index uint32
}

// Element is a segment of references. Table and Offset apply if it is active.
type Element struct {
	Mode          Mode
	Type          ValueType
	Table, Offset uint32
	Funcs         []uint32
}

// Body is a function's locals and instructions.
type Body struct {
	// Locals follow the parameters in the index space.
	Locals []ValueType
	// Code includes the final end.
	Code Code
}

// Data is a segment of bytes. Offset applies if it is active.
type Data struct {
	Mode   Mode
	Offset uint32
	Bytes  []byte
}

// Custom is a custom section.
type Custom struct {
	Name  string
	Bytes []byte
}

// Equal reports whether two signatures are the same.
func (t FuncType) Equal(other FuncType) bool {
	return slices.Equal(t.Params, other.Params) && slices.Equal(t.Results, other.Results)
}

// NumFuncs counts imported and defined functions.
func (m *Module) NumFuncs() uint32 { return uint32(len(m.Imports) + len(m.Funcs)) }

// TypeOf returns the signature of an imported or defined function.
func (m *Module) TypeOf(function uint32) FuncType {
	if int(function) < len(m.Imports) {
		return m.Types[m.Imports[function].Type]
	}
	return m.Types[m.Funcs[int(function)-len(m.Imports)]]
}

// Exported returns the index that is exported under a name.
func (m *Module) Exported(name string, kind Kind) (index uint32, found bool) {
	for _, export := range m.Exports {
		if export.Name == name && export.Kind == kind {
			return export.Index, true
		}
	}
	return 0, false
}

// AddType returns the index of a signature, adding it if it is new.
func (m *Module) AddType(signature FuncType) uint32 {
	index := slices.IndexFunc(m.Types, signature.Equal)
	if index < 0 {
		index = len(m.Types)
		m.Types = append(m.Types, signature)
	}
	return uint32(index)
}

// AddFunc appends a function and returns its index. It adds the final end to the code.
func (m *Module) AddFunc(signature FuncType, locals []ValueType, code Code) uint32 {
	m.Funcs = append(m.Funcs, m.AddType(signature))
	m.Code = append(m.Code, Body{Locals: locals, Code: slices.Clip(code).Op(End)})
	return m.NumFuncs() - 1
}

// AddGlobal appends a global and returns its index.
func (m *Module) AddGlobal(global Global) uint32 {
	m.Globals = append(m.Globals, global)
	return uint32(len(m.Globals) - 1)
}

// AddFuncImports appends imports and returns the index of the first. Defined
// functions move up, so it renumbers every reference to them, and drops the
// name section, which would be wrong.
func (m *Module) AddFuncImports(imports ...Import) (first uint32, err error) {
	first = uint32(len(m.Imports))
	moved := func(function uint32) uint32 {
		if function < first || function == NullFunc {
			return function
		}
		return function + uint32(len(imports))
	}
	for i := range m.Code {
		if m.Code[i].Code, err = renumber(m.Code[i].Code, moved); err != nil {
			return 0, fmt.Errorf("function %d: %w", int(first)+i, err)
		}
	}
	for i := range m.Globals {
		if m.Globals[i].Init, err = renumber(m.Globals[i].Init, moved); err != nil {
			return 0, fmt.Errorf("global %d: %w", i, err)
		}
	}
	for i, export := range m.Exports {
		if export.Kind == KindFunc {
			m.Exports[i].Index = moved(export.Index)
		}
	}
	for _, element := range m.Elements {
		for i, function := range element.Funcs {
			element.Funcs[i] = moved(function)
		}
	}
	if m.Start != nil {
		m.Start = new(moved(*m.Start))
	}
	m.Imports = append(m.Imports, imports...)
	m.Customs = slices.DeleteFunc(m.Customs, func(c Custom) bool { return c.Name == "name" })
	return first, nil
}

func renumber(code Code, moved func(uint32) uint32) (Code, error) {
	out := make(Code, 0, len(code)+len(code)/64)
	r := reader{data: code}
	var in Instr
	for r.more() {
		r.instr(&in)
		if in.Op == Call || in.Op == RefFunc {
			out = out.Op(in.Op, moved(in.Index))
		} else {
			out = append(out, code[in.Start:in.End]...)
		}
	}
	return out, r.err
}
