// Package meter rewrites an untrusted module so that its running time, stack
// and memory growth are counted, and its results are the same on every CPU.
package meter

import "github.com/wasmeval/wasmeval/engine/wasmbin"

// Version changes whenever the same module would be rewritten or charged differently.
const Version = 3

// The functions that a metered module imports. None has a result: to end the
// guest, the host panics.
const (
	// ImportModule is the module that they come from.
	ImportModule = "wasmeval:meter"
	// Refuel is called when FuelGlobal is below zero, before the work that was
	// charged is done. The host settles up and sets the global to a new slice.
	Refuel = "refuel"
	// Grow is called before memory.grow, with its i32 operand. The host charges
	// for the pages, and ends the guest if they are too many.
	Grow = "grow"
	// Overflow is called when StackGlobal is below zero. The host adds to the
	// global until it is not, or ends the guest.
	Overflow = "overflow"
)

// What a metered module exports beside the guest's functions.
const (
	// FuelGlobal is an i64 that counts down the slice of fuel. It starts at zero.
	FuelGlobal = "wasmeval:fuel"
	// StackGlobal is an i64 that holds the bytes of native stack left. Calls take
	// from it and returns give back. It starts at zero.
	StackGlobal = "wasmeval:stack"
	// MemoryExport is the memory. A module that had none gets an empty one.
	MemoryExport = "memory"
	// StartExport is the module's start function, if it had one.
	StartExport = "wasmeval:start"
)

// Imports from the Extism kernel, which is unmetered, are redirected to guards.
const (
	ExtismKernelModule = "extism:host/env"
	ExtismGuardModule  = "wasmeval:extism-guard"
)

// ValueType has the same codes as wazero's api.ValueType.
type ValueType = wasmbin.ValueType

// Module is a metered module and what its host needs to know about it.
type Module struct {
	// Code is the module for wazero. It has no custom sections, active data or
	// start section, so modules that differ only in those have equal code.
	Code []byte
	// Data is the active data, in order. It lies within the initial pages.
	Data []Segment
	// InitialPages and MaxPages are the memory's declared size. MaxPages is
	// 65,536 if the module sets no maximum.
	InitialPages, MaxPages uint32
	// Globals names the exports that, with the memory, hold all of an instance's
	// state. They are numeric and mutable. FuelGlobal and StackGlobal are not listed.
	Globals []string
	// Imports are the guest's own, with ExtismKernelModule already renamed.
	Imports []Import
	// Exports are the guest's own functions, and StartExport if there is one.
	Exports []Export
}

// Segment is a run of bytes that the memory starts with.
type Segment struct {
	Offset uint32
	Bytes  []byte
}

// Import is a function that the guest imports.
type Import struct {
	Module, Name    string
	Params, Results []ValueType
}

// Export is a function that the guest exports.
type Export struct {
	Name            string
	Params, Results []ValueType
}
