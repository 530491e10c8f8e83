package wasmbin

// Opcode identifies an instruction. A prefix, if any, is in the high byte.
// Only those that code refers to have names.
type Opcode uint16

const (
	miscPrefix = 0xfc
	simdPrefix = 0xfd
)

// Control, variable and reference instructions.
const (
	Unreachable  Opcode = 0x00
	Nop          Opcode = 0x01
	Block        Opcode = 0x02
	Loop         Opcode = 0x03
	If           Opcode = 0x04
	Else         Opcode = 0x05
	End          Opcode = 0x0b
	Br           Opcode = 0x0c
	BrIf         Opcode = 0x0d
	BrTable      Opcode = 0x0e
	Return       Opcode = 0x0f
	Call         Opcode = 0x10
	CallIndirect Opcode = 0x11
	Drop         Opcode = 0x1a
	Select       Opcode = 0x1b
	SelectTyped  Opcode = 0x1c
	LocalGet     Opcode = 0x20
	LocalSet     Opcode = 0x21
	LocalTee     Opcode = 0x22
	GlobalGet    Opcode = 0x23
	GlobalSet    Opcode = 0x24
	TableGet     Opcode = 0x25
	TableSet     Opcode = 0x26
	RefNull      Opcode = 0xd0
	RefIsNull    Opcode = 0xd1
	RefFunc      Opcode = 0xd2
)

// Memory and table instructions.
const (
	I32Load    Opcode = 0x28
	I64Load    Opcode = 0x29
	F32Load    Opcode = 0x2a
	F64Load    Opcode = 0x2b
	I32Load8S  Opcode = 0x2c
	I32Load8U  Opcode = 0x2d
	I32Store   Opcode = 0x36
	I64Store   Opcode = 0x37
	F32Store   Opcode = 0x38
	F64Store   Opcode = 0x39
	I32Store8  Opcode = 0x3a
	MemorySize Opcode = 0x3f
	MemoryGrow Opcode = 0x40
	MemoryInit Opcode = 0xfc08
	DataDrop   Opcode = 0xfc09
	MemoryCopy Opcode = 0xfc0a
	MemoryFill Opcode = 0xfc0b
	TableInit  Opcode = 0xfc0c
	ElemDrop   Opcode = 0xfc0d
	TableCopy  Opcode = 0xfc0e
	TableGrow  Opcode = 0xfc0f
	TableSize  Opcode = 0xfc10
	TableFill  Opcode = 0xfc11
)

// Integer instructions.
const (
	I32Const      Opcode = 0x41
	I64Const      Opcode = 0x42
	I32Eqz        Opcode = 0x45
	I32Eq         Opcode = 0x46
	I32Ne         Opcode = 0x47
	I32LtS        Opcode = 0x48
	I32LtU        Opcode = 0x49
	I32GtS        Opcode = 0x4a
	I32GtU        Opcode = 0x4b
	I32LeS        Opcode = 0x4c
	I32LeU        Opcode = 0x4d
	I32GeS        Opcode = 0x4e
	I32GeU        Opcode = 0x4f
	I64Eqz        Opcode = 0x50
	I64Eq         Opcode = 0x51
	I64Ne         Opcode = 0x52
	I64LtS        Opcode = 0x53
	I64LtU        Opcode = 0x54
	I64GtS        Opcode = 0x55
	I64GtU        Opcode = 0x56
	I64LeS        Opcode = 0x57
	I64LeU        Opcode = 0x58
	I64GeS        Opcode = 0x59
	I32Add        Opcode = 0x6a
	I32Sub        Opcode = 0x6b
	I32Mul        Opcode = 0x6c
	I32DivS       Opcode = 0x6d
	I32DivU       Opcode = 0x6e
	I32RemS       Opcode = 0x6f
	I32RemU       Opcode = 0x70
	I32And        Opcode = 0x71
	I32Or         Opcode = 0x72
	I32Xor        Opcode = 0x73
	I32Shl        Opcode = 0x74
	I32ShrS       Opcode = 0x75
	I32ShrU       Opcode = 0x76
	I64Add        Opcode = 0x7c
	I64Sub        Opcode = 0x7d
	I64Mul        Opcode = 0x7e
	I64DivS       Opcode = 0x7f
	I64DivU       Opcode = 0x80
	I64RemS       Opcode = 0x81
	I64RemU       Opcode = 0x82
	I64And        Opcode = 0x83
	I64Or         Opcode = 0x84
	I64Xor        Opcode = 0x85
	I64Shl        Opcode = 0x86
	I64ShrS       Opcode = 0x87
	I64ShrU       Opcode = 0x88
	I32WrapI64    Opcode = 0xa7
	I64ExtendI32S Opcode = 0xac
	I64ExtendI32U Opcode = 0xad
)

// Floating-point instructions.
const (
	F32Const          Opcode = 0x43
	F64Const          Opcode = 0x44
	F32Eq             Opcode = 0x5b
	F64Eq             Opcode = 0x61
	F32Div            Opcode = 0x95
	F64Add            Opcode = 0xa0
	F64Sub            Opcode = 0xa1
	F64Mul            Opcode = 0xa2
	F64Div            Opcode = 0xa3
	I32ReinterpretF32 Opcode = 0xbc
	I64ReinterpretF64 Opcode = 0xbd
	F32ReinterpretI32 Opcode = 0xbe
	F64ReinterpretI64 Opcode = 0xbf
)

// Vector instructions.
const (
	V128Load         Opcode = 0xfd00
	V128Store        Opcode = 0xfd0b
	V128Const        Opcode = 0xfd0c
	I8x16Shuffle     Opcode = 0xfd0d
	I64x2Splat       Opcode = 0xfd12
	I64x2ExtractLane Opcode = 0xfd1d
	I64x2ReplaceLane Opcode = 0xfd1e
	F32x4Eq          Opcode = 0xfd41
	F64x2Eq          Opcode = 0xfd47
	V128Bitselect    Opcode = 0xfd52
)
