package wasmbin

import (
	"encoding/binary"
	"math"
)

// Code is a run of encoded instructions. Its methods append one, as append does:
//
//	Code{}.Op(LocalGet, 0).I32(1).Op(I32Add).Op(Call, f)
type Code []byte

// Op appends an instruction whose immediates are unsigned integers, in their
// binary order: indices, a load's alignment and offset, a memory's index (0).
func (c Code) Op(op Opcode, immediates ...uint32) Code {
	if op > 0xff {
		c = append(c, byte(op>>8)).u32(uint32(op & 0xff))
	} else {
		c = append(c, byte(op))
	}
	for _, immediate := range immediates {
		c = c.u32(immediate)
	}
	return c
}

// Open appends a Block, Loop or If that has no parameters and at most one result.
func (c Code) Open(op Opcode, result ...ValueType) Code {
	if len(result) == 0 {
		return append(c.Op(op), emptyBlock)
	}
	return append(c.Op(op), result[0])
}

// OpenTyped appends a Block, Loop or If with the signature at a type index.
func (c Code) OpenTyped(op Opcode, typeIndex uint32) Code { return c.Op(op).signed(int64(typeIndex)) }

// I32 appends i32.const.
func (c Code) I32(value int32) Code { return c.Op(I32Const).signed(int64(value)) }

// I64 appends i64.const.
func (c Code) I64(value int64) Code { return c.Op(I64Const).signed(value) }

// F32 appends f32.const.
func (c Code) F32(value float32) Code {
	return binary.LittleEndian.AppendUint32(c.Op(F32Const), math.Float32bits(value))
}

// F64 appends f64.const.
func (c Code) F64(value float64) Code {
	return binary.LittleEndian.AppendUint64(c.Op(F64Const), math.Float64bits(value))
}

// V128 appends v128.const.
func (c Code) V128(low, high uint64) Code {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(c.Op(V128Const), low), high)
}

func (c Code) u32(value uint32) Code { return binary.AppendUvarint(c, uint64(value)) }

func (c Code) signed(value int64) Code {
	for value < -64 || value > 63 {
		c, value = append(c, byte(value)|0x80), value>>7
	}
	return append(c, byte(value)&0x7f)
}
