package wasmbin

import (
	"strings"
	"sync"
)

// immediate is the form of the bytes that follow an opcode.
type immediate uint8

const (
	undefined immediate = iota
	plain
	blockType
	oneIndex
	twoIndices
	labels
	selectType
	nullType
	integer
	rawBytes
	lane
	shuffle
	// The forms from here on need a memory.
	memoryAccess
	laneAccess
	oneMemory
	twoMemories
	segmentAndMemory
)

// opRange describes consecutive opcodes. In a signature, i, I, f, F and v are
// i32, i64, f32, f64 and v128; an empty one depends on the immediates. Width is
// the base-2 logarithm of the bytes in an access, a lane or a constant.
type opRange struct {
	first, last Opcode
	signature   string
	immediate   immediate
	width       uint8
}

var opRanges = [...]opRange{
	{0x00, 0x00, "", plain, 0}, {0x01, 0x01, ":", plain, 0}, {0x02, 0x04, "", blockType, 0},
	{0x05, 0x05, "", plain, 0}, {0x0b, 0x0b, "", plain, 0}, {0x0c, 0x0d, "", oneIndex, 0},
	{0x0e, 0x0e, "", labels, 0}, {0x0f, 0x0f, "", plain, 0}, {0x10, 0x10, "", oneIndex, 0},
	{0x11, 0x11, "", twoIndices, 0}, {0x1a, 0x1b, "", plain, 0}, {0x1c, 0x1c, "", selectType, 0},
	{0x20, 0x26, "", oneIndex, 0},
	{0xd0, 0xd0, "", nullType, 0}, {0xd1, 0xd1, "", plain, 0}, {0xd2, 0xd2, "", oneIndex, 0},

	// Loads and stores.
	{0x28, 0x28, "i:i", memoryAccess, 2}, {0x29, 0x29, "i:I", memoryAccess, 3},
	{0x2a, 0x2a, "i:f", memoryAccess, 2}, {0x2b, 0x2b, "i:F", memoryAccess, 3},
	{0x2c, 0x2d, "i:i", memoryAccess, 0}, {0x2e, 0x2f, "i:i", memoryAccess, 1},
	{0x30, 0x31, "i:I", memoryAccess, 0}, {0x32, 0x33, "i:I", memoryAccess, 1},
	{0x34, 0x35, "i:I", memoryAccess, 2},
	{0x36, 0x36, "ii:", memoryAccess, 2}, {0x37, 0x37, "iI:", memoryAccess, 3},
	{0x38, 0x38, "if:", memoryAccess, 2}, {0x39, 0x39, "iF:", memoryAccess, 3},
	{0x3a, 0x3a, "ii:", memoryAccess, 0}, {0x3b, 0x3b, "ii:", memoryAccess, 1},
	{0x3c, 0x3c, "iI:", memoryAccess, 0}, {0x3d, 0x3d, "iI:", memoryAccess, 1},
	{0x3e, 0x3e, "iI:", memoryAccess, 2},
	{0x3f, 0x3f, ":i", oneMemory, 0}, {0x40, 0x40, "i:i", oneMemory, 0},

	// Constants, comparisons and arithmetic.
	{0x41, 0x41, ":i", integer, 2}, {0x42, 0x42, ":I", integer, 3},
	{0x43, 0x43, ":f", rawBytes, 2}, {0x44, 0x44, ":F", rawBytes, 3},
	{0x45, 0x45, "i:i", plain, 0}, {0x46, 0x4f, "ii:i", plain, 0},
	{0x50, 0x50, "I:i", plain, 0}, {0x51, 0x5a, "II:i", plain, 0},
	{0x5b, 0x60, "ff:i", plain, 0}, {0x61, 0x66, "FF:i", plain, 0},
	{0x67, 0x69, "i:i", plain, 0}, {0x6a, 0x78, "ii:i", plain, 0},
	{0x79, 0x7b, "I:I", plain, 0}, {0x7c, 0x8a, "II:I", plain, 0},
	{0x8b, 0x91, "f:f", plain, 0}, {0x92, 0x98, "ff:f", plain, 0},
	{0x99, 0x9f, "F:F", plain, 0}, {0xa0, 0xa6, "FF:F", plain, 0},

	// Conversions.
	{0xa7, 0xa7, "I:i", plain, 0}, {0xa8, 0xa9, "f:i", plain, 0}, {0xaa, 0xab, "F:i", plain, 0},
	{0xac, 0xad, "i:I", plain, 0}, {0xae, 0xaf, "f:I", plain, 0}, {0xb0, 0xb1, "F:I", plain, 0},
	{0xb2, 0xb3, "i:f", plain, 0}, {0xb4, 0xb5, "I:f", plain, 0}, {0xb6, 0xb6, "F:f", plain, 0},
	{0xb7, 0xb8, "i:F", plain, 0}, {0xb9, 0xba, "I:F", plain, 0}, {0xbb, 0xbb, "f:F", plain, 0},
	{0xbc, 0xbc, "f:i", plain, 0}, {0xbd, 0xbd, "F:I", plain, 0},
	{0xbe, 0xbe, "i:f", plain, 0}, {0xbf, 0xbf, "I:F", plain, 0},
	{0xc0, 0xc1, "i:i", plain, 0}, {0xc2, 0xc4, "I:I", plain, 0},
	{0xfc00, 0xfc01, "f:i", plain, 0}, {0xfc02, 0xfc03, "F:i", plain, 0},
	{0xfc04, 0xfc05, "f:I", plain, 0}, {0xfc06, 0xfc07, "F:I", plain, 0},

	// Bulk memory and tables.
	{0xfc08, 0xfc08, "iii:", segmentAndMemory, 0}, {0xfc09, 0xfc09, ":", oneIndex, 0},
	{0xfc0a, 0xfc0a, "iii:", twoMemories, 0}, {0xfc0b, 0xfc0b, "iii:", oneMemory, 0},
	{0xfc0c, 0xfc0c, "iii:", twoIndices, 0}, {0xfc0d, 0xfc0d, ":", oneIndex, 0},
	{0xfc0e, 0xfc0e, "iii:", twoIndices, 0}, {0xfc0f, 0xfc11, "", oneIndex, 0},

	// Vector loads, stores and lanes.
	{0xfd00, 0xfd00, "i:v", memoryAccess, 4}, {0xfd01, 0xfd06, "i:v", memoryAccess, 3},
	{0xfd07, 0xfd07, "i:v", memoryAccess, 0}, {0xfd08, 0xfd08, "i:v", memoryAccess, 1},
	{0xfd09, 0xfd09, "i:v", memoryAccess, 2}, {0xfd0a, 0xfd0a, "i:v", memoryAccess, 3},
	{0xfd0b, 0xfd0b, "iv:", memoryAccess, 4}, {0xfd0c, 0xfd0c, ":v", rawBytes, 4},
	{0xfd0d, 0xfd0d, "vv:v", shuffle, 0}, {0xfd0e, 0xfd0e, "vv:v", plain, 0},
	{0xfd0f, 0xfd11, "i:v", plain, 0}, {0xfd12, 0xfd12, "I:v", plain, 0},
	{0xfd13, 0xfd13, "f:v", plain, 0}, {0xfd14, 0xfd14, "F:v", plain, 0},
	{0xfd15, 0xfd16, "v:i", lane, 0}, {0xfd17, 0xfd17, "vi:v", lane, 0},
	{0xfd18, 0xfd19, "v:i", lane, 1}, {0xfd1a, 0xfd1a, "vi:v", lane, 1},
	{0xfd1b, 0xfd1b, "v:i", lane, 2}, {0xfd1c, 0xfd1c, "vi:v", lane, 2},
	{0xfd1d, 0xfd1d, "v:I", lane, 3}, {0xfd1e, 0xfd1e, "vI:v", lane, 3},
	{0xfd1f, 0xfd1f, "v:f", lane, 2}, {0xfd20, 0xfd20, "vf:v", lane, 2},
	{0xfd21, 0xfd21, "v:F", lane, 3}, {0xfd22, 0xfd22, "vF:v", lane, 3},
	{0xfd54, 0xfd54, "iv:v", laneAccess, 0}, {0xfd55, 0xfd55, "iv:v", laneAccess, 1},
	{0xfd56, 0xfd56, "iv:v", laneAccess, 2}, {0xfd57, 0xfd57, "iv:v", laneAccess, 3},
	{0xfd58, 0xfd58, "iv:", laneAccess, 0}, {0xfd59, 0xfd59, "iv:", laneAccess, 1},
	{0xfd5a, 0xfd5a, "iv:", laneAccess, 2}, {0xfd5b, 0xfd5b, "iv:", laneAccess, 3},
	{0xfd5c, 0xfd5c, "i:v", memoryAccess, 2}, {0xfd5d, 0xfd5d, "i:v", memoryAccess, 3},

	// Vector comparisons, logic and arithmetic.
	{0xfd23, 0xfd4c, "vv:v", plain, 0}, {0xfd4d, 0xfd4d, "v:v", plain, 0}, {0xfd4e, 0xfd51, "vv:v", plain, 0},
	{0xfd52, 0xfd52, "vvv:v", plain, 0}, {0xfd53, 0xfd53, "v:i", plain, 0}, {0xfd5e, 0xfd62, "v:v", plain, 0},
	{0xfd63, 0xfd64, "v:i", plain, 0}, {0xfd65, 0xfd66, "vv:v", plain, 0}, {0xfd67, 0xfd6a, "v:v", plain, 0},
	{0xfd6b, 0xfd6d, "vi:v", plain, 0}, {0xfd6e, 0xfd73, "vv:v", plain, 0}, {0xfd74, 0xfd75, "v:v", plain, 0},
	{0xfd76, 0xfd79, "vv:v", plain, 0}, {0xfd7a, 0xfd7a, "v:v", plain, 0}, {0xfd7b, 0xfd7b, "vv:v", plain, 0},
	{0xfd7c, 0xfd81, "v:v", plain, 0}, {0xfd82, 0xfd82, "vv:v", plain, 0}, {0xfd83, 0xfd84, "v:i", plain, 0},
	{0xfd85, 0xfd86, "vv:v", plain, 0}, {0xfd87, 0xfd8a, "v:v", plain, 0}, {0xfd8b, 0xfd8d, "vi:v", plain, 0},
	{0xfd8e, 0xfd93, "vv:v", plain, 0}, {0xfd94, 0xfd94, "v:v", plain, 0}, {0xfd95, 0xfd99, "vv:v", plain, 0},
	{0xfd9b, 0xfd9f, "vv:v", plain, 0}, {0xfda0, 0xfda1, "v:v", plain, 0}, {0xfda3, 0xfda4, "v:i", plain, 0},
	{0xfda7, 0xfdaa, "v:v", plain, 0}, {0xfdab, 0xfdad, "vi:v", plain, 0}, {0xfdae, 0xfdae, "vv:v", plain, 0},
	{0xfdb1, 0xfdb1, "vv:v", plain, 0}, {0xfdb5, 0xfdba, "vv:v", plain, 0}, {0xfdbc, 0xfdbf, "vv:v", plain, 0},
	{0xfdc0, 0xfdc1, "v:v", plain, 0}, {0xfdc3, 0xfdc4, "v:i", plain, 0}, {0xfdc7, 0xfdca, "v:v", plain, 0},
	{0xfdcb, 0xfdcd, "vi:v", plain, 0}, {0xfdce, 0xfdce, "vv:v", plain, 0}, {0xfdd1, 0xfdd1, "vv:v", plain, 0},
	{0xfdd5, 0xfddf, "vv:v", plain, 0}, {0xfde0, 0xfde1, "v:v", plain, 0}, {0xfde3, 0xfde3, "v:v", plain, 0},
	{0xfde4, 0xfdeb, "vv:v", plain, 0}, {0xfdec, 0xfded, "v:v", plain, 0}, {0xfdef, 0xfdef, "v:v", plain, 0},
	{0xfdf0, 0xfdf7, "vv:v", plain, 0}, {0xfdf8, 0xfdff, "v:v", plain, 0},
}

type opInfo struct {
	signature *FuncType
	immediate immediate
	width     uint8
}

var opTable = sync.OnceValue(func() *[1024]opInfo {
	letters := strings.NewReplacer("i", "\x7f", "I", "\x7e", "f", "\x7d", "F", "\x7c", "v", "\x7b")
	var table [1024]opInfo
	for _, ops := range opRanges {
		info := opInfo{immediate: ops.immediate, width: ops.width}
		if params, results, fixed := strings.Cut(letters.Replace(ops.signature), ":"); fixed {
			info.signature = &FuncType{[]ValueType(params), []ValueType(results)}
		}
		for op := ops.first; op <= ops.last; op++ {
			table[op.slot()] = info
		}
	}
	return &table
})

// slot puts unprefixed, 0xfc and 0xfd opcodes in separate quarters of the table.
func (op Opcode) slot() Opcode { return op>>6&0x200 | op&0x1ff }

func (op Opcode) info() *opInfo { return &opTable()[op.slot()] }

// Signature returns an instruction's operand and result types, which the caller
// must not change. It is nil if they depend on the immediates or the context.
func (op Opcode) Signature() *FuncType { return op.info().signature }

// AccessesMemory reports whether the instruction is a load or a store.
func (op Opcode) AccessesMemory() bool {
	form := op.info().immediate
	return form == memoryAccess || form == laneAccess
}

// proposal names the later extension that an undefined opcode belongs to.
func (op Opcode) proposal() string {
	switch op {
	case 0x06, 0x07, 0x08, 0x09, 0x0a, 0x18, 0x19, 0x1f:
		return "exception handling"
	case 0x12, 0x13:
		return "tail calls"
	case 0x14, 0x15, 0xd4, 0xd5, 0xd6:
		return "typed function references"
	case 0xd3, 0xfb:
		return "garbage collection"
	case 0xfc13, 0xfc14, 0xfc15, 0xfc16:
		return "wide arithmetic"
	case 0xfe:
		return "threads"
	}
	return ""
}
