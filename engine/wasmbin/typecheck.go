package wasmbin

import (
	"fmt"
	"slices"
)

// anyType is the type of an operand that unreachable code conjures.
const anyType ValueType = 0

type operand struct {
	kind     ValueType
	producer int32
}

type control struct {
	FuncType
	op     Opcode
	opener int32
	height int
	// ended is set after an unconditional branch, and dead if the whole block follows one.
	ended, dead bool
}

func (c *control) labelTypes() []ValueType {
	if c.op == Loop {
		return c.Params
	}
	return c.Results
}

// checker type-checks bodies, by the algorithm in the specification's appendix.
type checker struct {
	reader
	module    *Module
	referable map[uint32]bool
	locals    []ValueType
	operands  []operand
	controls  []control
	instrs    []Instr
	in        Instr
	// current is where in will go in instrs, or -1 if it is unreachable.
	current int32
}

func (c *checker) check(signature FuncType, body Body) error {
	c.reader = reader{data: body.Code}
	c.locals = append(append(c.locals[:0], signature.Params...), body.Locals...)
	c.operands, c.instrs = c.operands[:0], c.instrs[:0]
	c.controls = append(c.controls[:0], control{FuncType: FuncType{Results: signature.Results}, op: Block, opener: -1})
	for len(c.controls) > 0 && c.err == nil {
		if c.instr(&c.in); c.err != nil {
			break
		}
		c.current = int32(len(c.instrs))
		if top := c.top(); top.dead || top.ended && c.in.Op != End && c.in.Op != Else {
			c.current = -1
		}
		c.in.Height = int32(len(c.operands))
		if c.step(); c.current >= 0 {
			c.instrs = append(c.instrs, c.in)
		}
		if len(c.operands) > maxOperands {
			c.fail("it has more than %d operands on the stack", maxOperands)
		}
		if len(c.instrs) > maxInstrs {
			c.fail("it has more than %d instructions", maxInstrs)
		}
	}
	if c.more() {
		c.fail("there is code after its end")
	}
	if c.err != nil {
		return fmt.Errorf("at byte %d: %w", c.in.Start, c.err)
	}
	return nil
}

func (c *checker) step() {
	in, m := &c.in, c.module
	info := in.Op.info()
	if info.immediate >= memoryAccess && len(m.Memories) == 0 {
		c.fail("there is no memory")
	}
	if info.signature != nil {
		c.checkSegments()
		c.apply(*info.signature)
		return
	}
	switch in.Op {
	case Call:
		if in.Index >= m.NumFuncs() {
			c.fail("there is no function %d", in.Index)
			return
		}
		c.apply(m.TypeOf(in.Index))
	case CallIndirect:
		if lookUp(c, "table", m.Tables, in.Table).Type != FuncRef {
			c.fail("table %d does not hold functions", in.Table)
		}
		c.pop(I32)
		c.apply(lookUp(c, "type", m.Types, in.Index))
	case Drop:
		c.pop(anyType)
	case Select, SelectTyped:
		c.pop(I32)
		t := c.pop(c.pop(in.Type))
		if in.Op == Select && isRef(t) {
			c.fail("a select between references must name their type")
		}
		c.push(t)
	case LocalGet:
		c.push(lookUp(c, "local", c.locals, in.Index))
	case LocalSet:
		c.pop(lookUp(c, "local", c.locals, in.Index))
	case LocalTee:
		c.push(c.pop(lookUp(c, "local", c.locals, in.Index)))
	case GlobalGet:
		c.push(lookUp(c, "global", m.Globals, in.Index).Type)
	case GlobalSet:
		global := lookUp(c, "global", m.Globals, in.Index)
		if !global.Mutable {
			c.fail("global %d is immutable", in.Index)
		}
		c.pop(global.Type)
	case RefNull:
		c.push(in.Type)
	case RefIsNull:
		if t := c.pop(anyType); t != anyType && !isRef(t) {
			c.fail("found %s where a reference is expected", typeName(t))
		}
		c.push(I32)
	case RefFunc:
		if !c.referable[in.Index] {
			c.fail("function %d is not declared as a reference", in.Index)
		}
		c.push(FuncRef)
	case TableGet, TableSet, TableGrow, TableSize, TableFill:
		c.apply(tableSignature(in.Op, lookUp(c, "table", m.Tables, in.Index).Type))
	default:
		c.stepControl()
	}
}

func tableSignature(op Opcode, t ValueType) FuncType {
	switch op {
	case TableGet:
		return FuncType{[]ValueType{I32}, []ValueType{t}}
	case TableSet:
		return FuncType{Params: []ValueType{I32, t}}
	case TableGrow:
		return FuncType{[]ValueType{t, I32}, []ValueType{I32}}
	case TableFill:
		return FuncType{Params: []ValueType{I32, t, I32}}
	}
	return FuncType{Results: []ValueType{I32}}
}

func (c *checker) checkSegments() {
	in, m := &c.in, c.module
	switch in.Op {
	case MemoryInit, DataDrop:
		if !m.HasDataCount {
			c.fail("there is no data count section")
		}
		lookUp(c, "data segment", m.Data, in.Index)
	case ElemDrop:
		lookUp(c, "element segment", m.Elements, in.Index)
	case TableInit:
		c.expect(lookUp(c, "element segment", m.Elements, in.Index).Type, lookUp(c, "table", m.Tables, in.Table).Type)
	case TableCopy:
		c.expect(lookUp(c, "table", m.Tables, in.Table).Type, lookUp(c, "table", m.Tables, in.Index).Type)
	}
}

func (c *checker) stepControl() {
	in := &c.in
	switch in.Op {
	case Block, Loop, If:
		c.open()
		return
	case Else, End:
		c.close()
		return
	case BrIf:
		c.pop(I32)
		types := c.label(in.Index)
		c.apply(FuncType{types, types})
		return
	case Br:
		c.popAll(c.label(in.Index))
	case BrTable:
		c.pop(I32)
		c.checkTargets()
	case Return:
		c.popAll(c.controls[0].Results)
	}
	c.operands, c.top().ended = c.operands[:c.top().height], true
}

func (c *checker) open() {
	in := &c.in
	block := control{op: in.Op, opener: c.current, dead: c.current < 0}
	if in.indexedBlock {
		block.FuncType = lookUp(c, "type", c.module.Types, in.Index)
	} else if in.Type != anyType {
		block.Results = []ValueType{in.Type}
	}
	if in.Op == If {
		c.pop(I32)
	}
	c.popAll(block.Params)
	block.height = len(c.operands)
	if c.controls = append(c.controls, block); len(c.controls) > maxNesting {
		c.fail("its blocks are nested more than %d deep", maxNesting)
	}
	c.push(block.Params...)
	in.Pushes = uint8(len(block.labelTypes()))
}

func (c *checker) close() {
	block := c.top()
	c.in.Opener = block.opener
	if c.popAll(block.Results); len(c.operands) != block.height {
		c.fail("a block leaves too many operands")
	}
	if c.in.Op == Else {
		if block.op != If {
			c.fail("an else has no if")
		}
		block.op, block.ended = Else, false
		c.push(block.Params...)
		return
	}
	if block.op == If && !slices.Equal(block.Params, block.Results) {
		c.fail("an if that changes the stack has no else")
	}
	c.controls = c.controls[:len(c.controls)-1]
	c.push(block.Results...)
}

func (c *checker) checkTargets() {
	labels := c.in.Labels
	standard := c.label(labels[len(labels)-1])
	own := c.operands[c.top().height:]
	for _, depth := range labels {
		types := c.label(depth)
		if len(types) != len(standard) {
			c.fail("the labels of a br_table carry different numbers of values")
			return
		}
		for i := 1; i <= min(len(types), len(own)); i++ {
			c.expect(own[len(own)-i].kind, types[len(types)-i])
		}
	}
	c.popAll(standard)
}

func (c *checker) top() *control { return &c.controls[len(c.controls)-1] }

func (c *checker) label(depth uint32) []ValueType {
	if uint64(depth) >= uint64(len(c.controls)) {
		c.fail("there is no label %d", depth)
		return nil
	}
	return c.controls[len(c.controls)-1-int(depth)].labelTypes()
}

func lookUp[T any](c *checker, what string, items []T, index uint32) (item T) {
	if uint64(index) >= uint64(len(items)) {
		c.fail("there is no %s %d", what, index)
		return item
	}
	return items[index]
}

func (c *checker) apply(signature FuncType) {
	c.popAll(signature.Params)
	c.push(signature.Results...)
}

func (c *checker) push(types ...ValueType) {
	for _, t := range types {
		c.operands = append(c.operands, operand{t, c.current})
	}
	c.in.Pushes += uint8(len(types))
}

func (c *checker) popAll(types []ValueType) {
	for _, t := range slices.Backward(types) {
		c.pop(t)
	}
}

// pop returns the more definite of the wanted and the actual type.
func (c *checker) pop(want ValueType) ValueType {
	c.in.Pops++
	if len(c.operands) == c.top().height {
		if !c.top().ended {
			c.fail("an operand is missing")
		}
		return want
	}
	got := c.operands[len(c.operands)-1]
	c.operands = c.operands[:len(c.operands)-1]
	c.in.Height--
	if got.producer >= 0 {
		c.instrs[got.producer].Consumer = c.current
	}
	c.expect(got.kind, want)
	return max(got.kind, want)
}

func (c *checker) expect(got, want ValueType) {
	if got != want && got != anyType && want != anyType {
		c.fail("found %s where %s is expected", typeName(got), typeName(want))
	}
}
