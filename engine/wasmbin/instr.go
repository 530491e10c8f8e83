package wasmbin

const emptyBlock = 0x40

// Instr is a decoded instruction.
type Instr struct {
	Op Opcode
	// Type is the type that a block, a typed select or ref.null names, if any.
	Type ValueType
	// Index is the first index: of a label, function, type, local, global, table or segment.
	Index uint32
	// Table is the table of call_indirect and table.init, and the source of table.copy.
	Table uint32
	// Start and End delimit the instruction's bytes.
	Start, End int32
	// Value is an integer constant.
	Value int64
	// Labels are those of br_table, with the default last.
	Labels []uint32

	// The remaining fields are set by Validate.

	// Height is the number of operands that lie below the instruction's own.
	Height int32
	// Pops and Pushes count its operands and results. For a Block, Loop or If,
	// Pushes counts the values that a branch to it carries.
	Pops, Pushes uint8
	// Consumer is the last instruction to pop one of its results, or -1 if none does.
	Consumer int32
	// Opener is the Block, Loop or If that an Else or End belongs to, or -1 for the final End.
	Opener int32

	indexedBlock bool
}

func (r *reader) instr(in *Instr) {
	*in = Instr{Start: int32(r.at), Consumer: -1}
	in.Op = Opcode(r.byte())
	if in.Op == miscPrefix || in.Op == simdPrefix {
		sub := r.u32()
		if in.Op == simdPrefix && sub >= 0x100 && sub <= 0x113 {
			r.refuse("relaxed SIMD")
		} else if sub > 0xff {
			r.fail("0x%02x 0x%x is not an instruction", uint16(in.Op), sub)
		}
		in.Op = in.Op<<8 | Opcode(sub&0xff)
	}
	info := in.Op.info()
	switch info.immediate {
	case undefined:
		if proposal := in.Op.proposal(); proposal != "" {
			r.refuse(proposal)
		}
		r.fail("0x%02x is not an instruction", uint16(in.Op))
	case blockType:
		r.blockType(in)
	case oneIndex:
		in.Index = r.u32()
	case twoIndices:
		in.Index, in.Table = r.u32(), r.u32()
	case labels:
		in.Labels = append(vector(r, "labels in a br_table", maxBranchTable, r.u32), r.u32())
	case selectType:
		if r.byte() != 1 {
			r.fail("select must name one type")
		}
		in.Type = r.valueType()
	case nullType:
		in.Type = r.refType()
	case memoryAccess:
		r.memoryAccess(info.width)
	case laneAccess:
		r.memoryAccess(info.width)
		r.lane(16 >> info.width)
	case lane:
		r.lane(16 >> info.width)
	case shuffle:
		for range 16 {
			r.lane(32)
		}
	case segmentAndMemory:
		in.Index = r.u32()
		r.memoryIndex()
	case twoMemories:
		r.memoryIndex()
		r.memoryIndex()
	case oneMemory:
		r.memoryIndex()
	case integer:
		in.Value = r.signed(8 << info.width)
	case rawBytes:
		r.take(1 << info.width)
	}
	in.End = int32(r.at)
}

func (r *reader) blockType(in *Instr) {
	switch {
	case r.more() && r.data[r.at] == emptyBlock:
		r.at++
	case r.more() && r.data[r.at]&0xc0 == 0x40:
		in.Type = r.valueType()
	default:
		index := r.signed(33)
		if index < 0 {
			r.fail("a block has a negative type index")
		}
		in.Index, in.indexedBlock = uint32(index), true
	}
}

func (r *reader) memoryAccess(width uint8) {
	if align := r.u32(); align&0x40 != 0 {
		r.refuse("multiple memories")
	} else if align > uint32(width) {
		r.fail("an access is aligned to more than its size")
	}
	r.u32()
}

func (r *reader) memoryIndex() {
	if r.byte() != 0 {
		r.refuse("multiple memories")
	}
}

func (r *reader) lane(lanes byte) {
	if lane := r.byte(); lane >= lanes {
		r.fail("there is no lane %d", lane)
	}
}
