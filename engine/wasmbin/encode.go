package wasmbin

import "slices"

// Encode writes the module in the binary format.
func (m *Module) Encode() []byte {
	out := Code(header)
	out = appendSection(out, typeSection, m.Types, func(c Code, t FuncType) Code {
		return append(c, 0x60).sized(t.Params).sized(t.Results)
	})
	out = appendSection(out, importSection, m.Imports, func(c Code, i Import) Code {
		return append(c.sized([]byte(i.Module)).sized([]byte(i.Name)), byte(KindFunc)).u32(i.Type)
	})
	out = appendSection(out, functionSection, m.Funcs, Code.u32)
	out = appendSection(out, tableSection, m.Tables, func(c Code, t Table) Code {
		return append(c, t.Type).limits(t.Limits)
	})
	out = appendSection(out, memorySection, m.Memories, Code.limits)
	out = appendSection(out, globalSection, m.Globals, func(c Code, g Global) Code {
		return append(append(c, g.Type).flag(g.Mutable), g.Init...).Op(End)
	})
	out = appendSection(out, exportSection, m.Exports, func(c Code, e Export) Code {
		return append(c.sized([]byte(e.Name)), byte(e.Kind)).u32(e.Index)
	})
	if m.Start != nil {
		out = append(out, startSection).sized(Code{}.u32(*m.Start))
	}
	out = appendSection(out, elementSection, m.Elements, Code.element)
	if m.HasDataCount {
		out = append(out, dataCountSection).sized(Code{}.u32(uint32(len(m.Data))))
	}
	out = appendSection(out, codeSection, m.Code, Code.body)
	out = appendSection(out, dataSection, m.Data, func(c Code, d Data) Code {
		if d.Mode == Passive {
			return append(c, 1).sized(d.Bytes)
		}
		return append(c, 0).I32(int32(d.Offset)).Op(End).sized(d.Bytes)
	})
	for _, custom := range m.Customs {
		out = append(out, customSection).sized(Code{}.sized([]byte(custom.Name)), custom.Bytes)
	}
	return out
}

func appendSection[T any](out Code, id byte, items []T, item func(Code, T) Code) Code {
	if len(items) == 0 {
		return out
	}
	return append(out, id).sized(appendVector(nil, items, item))
}

func appendVector[T any](out Code, items []T, item func(Code, T) Code) Code {
	out = out.u32(uint32(len(items)))
	for _, each := range items {
		out = item(out, each)
	}
	return out
}

// sized appends the parts after their total length.
func (c Code) sized(parts ...[]byte) Code {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	c = c.u32(uint32(size))
	for _, part := range parts {
		c = append(c, part...)
	}
	return c
}

func (c Code) flag(set bool) Code {
	if set {
		return append(c, 1)
	}
	return append(c, 0)
}

func (c Code) limits(l Limits) Code {
	c = c.flag(l.HasMax).u32(l.Min)
	if l.HasMax {
		c = c.u32(l.Max)
	}
	return c
}

func (c Code) element(e Element) Code {
	var flags, kind byte
	item := Code.u32
	if e.Type != FuncRef || slices.Contains(e.Funcs, NullFunc) {
		flags, kind = elementExpressions, e.Type
		item = func(c Code, function uint32) Code {
			if function == NullFunc {
				return append(c.Op(RefNull), e.Type).Op(End)
			}
			return c.Op(RefFunc, function).Op(End)
		}
	}
	switch {
	case e.Mode == Passive:
		c = append(c, flags|elementInactive, kind)
	case e.Mode == Declarative:
		c = append(c, flags|elementInactive|elementExplicit, kind)
	case e.Table == 0 && e.Type == FuncRef:
		c = append(c, flags).I32(int32(e.Offset)).Op(End)
	default:
		c = append(append(c, flags|elementExplicit).u32(e.Table).I32(int32(e.Offset)).Op(End), kind)
	}
	return appendVector(c, e.Funcs, item)
}

func (c Code) body(b Body) Code {
	var groups [][]ValueType
	for start, i := 0, 1; i <= len(b.Locals); i++ {
		if i == len(b.Locals) || b.Locals[i] != b.Locals[start] {
			groups, start = append(groups, b.Locals[start:i]), i
		}
	}
	return c.sized(appendVector(nil, groups, func(c Code, group []ValueType) Code {
		return append(c.u32(uint32(len(group))), group[0])
	}), b.Code)
}
