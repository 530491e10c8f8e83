package wasmbin

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

const header = "\x00asm\x01\x00\x00\x00"

// Bounds on declared counts. They are listed in docs/limits.md.
const (
	maxTypes        = 2_000
	maxParams       = 128
	maxResults      = 32
	maxImports      = 1_000
	maxFuncs        = 100_000
	maxTables       = 8
	maxTableSize    = 200_000
	maxPages        = 65_536
	maxGlobals      = 1_000
	maxExports      = 10_000
	maxElements     = 1_000
	maxDataSegments = 200_000
	maxCustoms      = 1_000
	maxNameBytes    = 1_024
	maxLocals       = 10_000
	maxModuleLocals = 4_000_000
	maxBodyBytes    = 2 << 20
	maxInstrs       = 400_000
	maxBranchTable  = 65_536
	maxNesting      = 10_000
	maxOperands     = 2_000
)

const (
	customSection byte = iota
	typeSection
	importSection
	functionSection
	tableSection
	memorySection
	globalSection
	exportSection
	startSection
	elementSection
	codeSection
	dataSection
	dataCountSection
	tagSection
)

var sectionNames = [...]string{
	"custom", "type", "import", "function", "table", "memory", "global",
	"export", "start", "element", "code", "data", "data count", "tag",
}

// sectionRank is the order in which sections must come.
var sectionRank = [...]int{0, 1, 2, 3, 4, 5, 7, 8, 9, 10, 12, 13, 11, 6}

type decoder struct {
	reader
	module                     Module
	dataCount                  uint32
	totalLocals, totalElements int
}

// Decode reads a module's sections, bounding every count before it allocates.
// It leaves indices and instructions to Validate.
func Decode(data []byte) (*Module, error) {
	switch {
	case bytes.HasPrefix(data, []byte("\x00asm\x0d\x00\x01\x00")):
		return nil, errors.New("it is a component, not a core WebAssembly module")
	case !bytes.HasPrefix(data, []byte(header)):
		return nil, errors.New("it does not start with the header of a WebAssembly module")
	}
	sections := reader{data: data, at: len(header)}
	d, rank := decoder{}, 0
	for sections.more() {
		id := sections.byte()
		if int(id) >= len(sectionNames) {
			return nil, fmt.Errorf("it has an unknown section, number %d", id)
		}
		d.reader = reader{data: sections.take(sections.u32())}
		d.err = sections.err
		if id != customSection {
			if sectionRank[id] <= rank {
				d.fail("it is repeated or out of order")
			}
			rank = sectionRank[id]
		}
		if d.section(id); d.more() {
			d.fail("it has bytes left over")
		}
		if d.err != nil {
			return nil, fmt.Errorf("%s section: %w", sectionNames[id], d.err)
		}
	}
	m := &d.module
	if len(m.Funcs) != len(m.Code) {
		return nil, fmt.Errorf("it declares %d functions but has %d bodies", len(m.Funcs), len(m.Code))
	}
	if m.HasDataCount && d.dataCount != uint32(len(m.Data)) {
		return nil, fmt.Errorf("it declares %d data segments but has %d", d.dataCount, len(m.Data))
	}
	return m, nil
}

func (d *decoder) section(id byte) {
	m, r := &d.module, &d.reader
	switch id {
	case customSection:
		name := d.name()
		m.Customs = append(m.Customs, Custom{name, d.take(uint32(len(d.data) - d.at))})
		if len(m.Customs) > maxCustoms {
			d.fail("there are more than %d", maxCustoms)
		}
	case typeSection:
		m.Types = vector(r, "types", maxTypes, d.funcType)
	case importSection:
		m.Imports = vector(r, "imports", maxImports, d.funcImport)
	case functionSection:
		m.Funcs = vector(r, "functions", maxFuncs, d.u32)
	case tableSection:
		m.Tables = vector(r, "tables", maxTables, d.table)
	case memorySection:
		if m.Memories = vector(r, "memories", 100, d.memory); len(m.Memories) > 1 {
			d.refuse("multiple memories")
		}
	case globalSection:
		m.Globals = vector(r, "globals", maxGlobals, d.global)
	case exportSection:
		m.Exports = vector(r, "exports", maxExports, d.export)
	case startSection:
		m.Start = new(d.u32())
	case elementSection:
		m.Elements = vector(r, "element segments", maxElements, d.element)
	case codeSection:
		m.Code = vector(r, "functions", maxFuncs, d.body)
	case dataSection:
		m.Data = vector(r, "data segments", maxDataSegments, d.dataSegment)
	case dataCountSection:
		m.HasDataCount, d.dataCount = true, d.u32()
	case tagSection:
		d.refuse("exception handling")
	}
}

func (d *decoder) funcType() FuncType {
	if d.byte() != 0x60 {
		d.refuse("garbage collection")
	}
	return FuncType{
		Params:  vector(&d.reader, "parameters", maxParams, d.valueType),
		Results: vector(&d.reader, "results", maxResults, d.valueType),
	}
}

func (d *decoder) funcImport() Import {
	module, name := d.name(), d.name()
	if Kind(d.byte()) != KindFunc {
		d.fail("%q from %q is not a function, and only functions can be imported", name, module)
	}
	return Import{module, name, d.u32()}
}

func (d *decoder) limits() Limits {
	flags := d.byte()
	switch {
	case flags&4 != 0:
		d.refuse("64-bit memory")
	case flags&2 != 0:
		d.refuse("threads")
	case flags > 1:
		d.fail("0x%02x is not a kind of limit", flags)
	}
	limits := Limits{Min: d.u32(), HasMax: flags == 1}
	if limits.HasMax {
		if limits.Max = d.u32(); limits.Max < limits.Min {
			d.fail("the maximum size is below the minimum")
		}
	}
	return limits
}

func (d *decoder) table() Table {
	table := Table{d.refType(), d.limits()}
	if table.Min > maxTableSize {
		d.fail("it has %d slots in a table, and the most allowed is %d", table.Min, maxTableSize)
	}
	return table
}

func (d *decoder) memory() Limits {
	memory := d.limits()
	if max(memory.Min, memory.Max) > maxPages {
		d.fail("the memory is larger than 4 GiB")
	}
	return memory
}

func (d *decoder) global() Global {
	t, mutable := d.valueType(), d.byte()
	if mutable > 1 {
		d.fail("0x%02x is not a kind of global", mutable)
	}
	in := d.constant(t)
	return Global{t, mutable == 1, d.data[in.Start:in.End:in.End]}
}

// constant reads a constant expression. With no imported globals, that is one instruction.
func (d *decoder) constant(want ValueType) Instr {
	var in Instr
	d.instr(&in)
	var got ValueType
	switch in.Op {
	case I32Const, I64Const, F32Const, F64Const, V128Const:
		got = in.Op.Signature().Results[0]
	case RefNull:
		got = in.Type
	case RefFunc:
		if got = FuncRef; in.Index >= maxImports+maxFuncs {
			d.fail("there is no function %d", in.Index)
		}
	}
	if got == 0 || Opcode(d.byte()) != End {
		d.refuse("extended constant expressions")
	}
	if got != want {
		d.fail("a constant is %s where %s is expected", typeName(got), typeName(want))
	}
	return in
}

func (d *decoder) export() Export {
	export := Export{d.name(), Kind(d.byte()), d.u32()}
	if export.Kind > KindGlobal {
		d.fail("%q is of an unknown kind", export.Name)
	}
	return export
}

// The bits of an element segment's first field.
const (
	elementInactive    = 1
	elementExplicit    = 2
	elementExpressions = 4
)

func (d *decoder) element() Element {
	flags := d.u32()
	element := Element{Type: FuncRef}
	switch {
	case flags > 7:
		d.fail("%d is not a kind of element segment", flags)
	case flags&elementInactive == 0:
		if flags&elementExplicit != 0 {
			element.Table = d.u32()
		}
		element.Offset = uint32(d.constant(I32).Value)
	case flags&elementExplicit == 0:
		element.Mode = Passive
	default:
		element.Mode = Declarative
	}
	typed := flags&(elementInactive|elementExplicit) != 0
	item := func() uint32 { return min(d.u32(), NullFunc-1) }
	if flags&elementExpressions != 0 {
		if typed {
			element.Type = d.refType()
		}
		item = func() uint32 {
			if in := d.constant(element.Type); in.Op == RefFunc {
				return in.Index
			}
			return NullFunc
		}
	} else if typed && d.byte() != 0 {
		d.fail("a segment holds an unknown kind of element")
	}
	element.Funcs = vector(&d.reader, "elements", maxTableSize, item)
	if d.totalElements += len(element.Funcs); d.totalElements > maxTableSize {
		d.fail("it has more than %d elements in all", maxTableSize)
	}
	return element
}

func (d *decoder) body() Body {
	r := reader{data: d.take(uint32(d.count("bytes in a function", maxBodyBytes)))}
	var body Body
	for range r.count("groups of locals", maxLocals) {
		n, t := r.u32(), r.valueType()
		if uint64(n) > uint64(maxLocals-len(body.Locals)) {
			r.fail("a function has more than %d locals", maxLocals)
			break
		}
		body.Locals = append(body.Locals, slices.Repeat([]ValueType{t}, int(n))...)
	}
	if d.totalLocals += len(body.Locals); d.totalLocals > maxModuleLocals {
		r.fail("it has more than %d locals in all", maxModuleLocals)
	}
	if r.err != nil {
		d.fail("%w", r.err)
	}
	body.Code = r.data[r.at:]
	return body
}

func (d *decoder) dataSegment() Data {
	var data Data
	switch flags := d.u32(); {
	case flags == 1:
		data.Mode = Passive
	case flags > 2:
		d.fail("%d is not a kind of data segment", flags)
	case flags == 2 && d.u32() != 0:
		d.refuse("multiple memories")
	default:
		data.Offset = uint32(d.constant(I32).Value)
	}
	data.Bytes = d.take(d.u32())
	return data
}
