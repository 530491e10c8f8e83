package wasmbin

import (
	"errors"
	"fmt"
)

// Validate checks a module from Decode against the rules of WebAssembly 2.0.
// Unless visit is nil, it is called for each valid body in Code, with the
// instructions that do not follow an unconditional branch. They are only valid
// during the call.
func (m *Module) Validate(visit func(body int, instrs []Instr) error) error {
	referable, err := m.validateSections()
	if err != nil {
		return err
	}
	c := checker{module: m, referable: referable}
	for i := range m.Code {
		err := c.check(m.Types[m.Funcs[i]], m.Code[i])
		if err == nil && visit != nil {
			err = visit(i, c.instrs)
		}
		if err != nil {
			return fmt.Errorf("function %d: %w", len(m.Imports)+i, err)
		}
	}
	return nil
}

// validateSections returns the functions that ref.func may name.
func (m *Module) validateSections() (map[uint32]bool, error) {
	var problems reader
	exists := func(what string, index uint32, count int) bool {
		if uint64(index) >= uint64(count) {
			problems.fail("there is no %s %d", what, index)
		}
		return problems.err == nil
	}
	referable := map[uint32]bool{}
	refer := func(function uint32) { referable[function] = exists("function", function, int(m.NumFuncs())) }

	for _, imported := range m.Imports {
		exists("type", imported.Type, len(m.Types))
	}
	for _, typeIndex := range m.Funcs {
		exists("type", typeIndex, len(m.Types))
	}
	for _, global := range m.Globals {
		var in Instr
		if (&reader{data: global.Init}).instr(&in); in.Op == RefFunc {
			refer(in.Index)
		}
	}
	exported := map[string]bool{}
	for _, export := range m.Exports {
		if exported[export.Name] {
			problems.fail("%q is exported twice", export.Name)
		}
		exported[export.Name] = true
		switch export.Kind {
		case KindFunc:
			refer(export.Index)
		case KindTable:
			exists("table", export.Index, len(m.Tables))
		case KindMemory:
			exists("memory", export.Index, len(m.Memories))
		case KindGlobal:
			exists("global", export.Index, len(m.Globals))
		}
	}
	for _, element := range m.Elements {
		if element.Mode == Active && exists("table", element.Table, len(m.Tables)) && m.Tables[element.Table].Type != element.Type {
			problems.fail("an element segment does not have the type of table %d", element.Table)
		}
		for _, function := range element.Funcs {
			if function != NullFunc {
				refer(function)
			}
		}
	}
	for _, data := range m.Data {
		if data.Mode == Active {
			exists("memory", 0, len(m.Memories))
		}
	}
	if m.Start != nil && exists("function", *m.Start, int(m.NumFuncs())) && !m.TypeOf(*m.Start).Equal(FuncType{}) {
		return nil, errors.New("the start function has parameters or results")
	}
	return referable, problems.err
}
