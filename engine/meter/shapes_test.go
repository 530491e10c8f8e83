package meter

import (
	"slices"

	w "github.com/wasmeval/wasmeval/engine/wasmbin"
)

// shaped returns a module whose main has one i32 parameter and some i32 locals.
func shaped(locals int, parts ...code) *w.Module {
	m := withMain(signature{Params: types(i32)}, slices.Repeat(types(i32), locals), slices.Concat(parts...))
	m.AddFunc(signature{Results: types(i32)}, nil, code{}.I32(1))
	m.AddFunc(signature{Params: types(i32)}, nil, nil)
	return m
}

func times(n int, c code) code { return slices.Repeat(c, n) }

func loadLocals(n int) code {
	return repeat(n, func(c code, i uint32) code { return c.Op(w.LocalGet, 0).Op(w.I32Load, 2, i*4).Op(w.LocalSet, i+1) })
}

func storeLocals(n int) code {
	return repeat(n, func(c code, i uint32) code { return c.Op(w.LocalGet, 0).Op(w.LocalGet, i+1).Op(w.I32Store, 2, i*4) })
}

func bump(c code, local uint32) code {
	return c.Op(w.LocalGet, local).I32(1).Op(w.I32Add).Op(w.LocalSet, local)
}

func bumpLocals(n int) code { return repeat(n, func(c code, i uint32) code { return bump(c, i+1) }) }

// costlyShapes make wazero's compiler work harder than their size suggests, more so as n grows.
func costlyShapes() map[string]func(n int) *w.Module {
	get, end := slices.Clip(code{}.Op(w.LocalGet, 0)), code{}.Op(w.End)
	block, loop := code{}.Open(w.Block), code{}.Open(w.Loop)
	open, leave := slices.Clip(get.Open(w.If)), slices.Clip(get.Op(w.BrIf, 0))
	table := func(n int, label func(uint32) uint32) code {
		immediates := []uint32{uint32(n - 1)}
		for i := range uint32(n) {
			immediates = append(immediates, label(i))
		}
		return get.Op(w.BrTable, immediates...)
	}
	same, each := func(uint32) uint32 { return 0 }, func(i uint32) uint32 { return i }
	access := func(c code, i uint32) code {
		return c.Op(w.LocalGet, 0).I32(int32(i)).Op(w.I32Add).Op(w.I32Load, 2, 0).Op(w.Drop)
	}
	return map[string]func(int) *w.Module{
		"nested loops":        func(n int) *w.Module { return shaped(0, times(n, loop), times(n, leave.Op(w.End))) },
		"nested ifs":          func(n int) *w.Module { return shaped(0, times(n, open), times(n, bump(nil, 0).Op(w.End))) },
		"loops in a row":      func(n int) *w.Module { return shaped(0, times(n, slices.Concat(loop, bump(nil, 0), leave, end))) },
		"ifs in a row":        func(n int) *w.Module { return shaped(0, times(n, bump(open, 0).Op(w.End))) },
		"branch chain":        func(n int) *w.Module { return shaped(0, block, times(n, leave), end) },
		"back edges":          func(n int) *w.Module { return shaped(0, loop, times(n, append(bump(nil, 0), leave...)), end) },
		"locals by ifs":       func(n int) *w.Module { return shaped(n, loadLocals(n), times(n, open.Op(w.End)), storeLocals(n)) },
		"unset locals by ifs": func(n int) *w.Module { return shaped(n, times(n, open.Op(w.End)), storeLocals(n)) },
		"locals by branches": func(n int) *w.Module {
			return shaped(n, block, times(n, leave), bumpLocals(n), end, storeLocals(n))
		},
		"locals by nested ifs": func(n int) *w.Module {
			return shaped(n, times(n, open), bumpLocals(n), times(n, end), storeLocals(n))
		},
		"locals by nested loops": func(n int) *w.Module {
			return shaped(n, times(n, loop), bumpLocals(n), times(n, leave.Op(w.End)), storeLocals(n))
		},
		"idle locals by nested loops": func(n int) *w.Module {
			return shaped(n, loadLocals(n), times(n, loop), storeLocals(n), times(n, leave.Op(w.End)))
		},
		"idle locals by loops": func(n int) *w.Module {
			return shaped(n, loadLocals(n), times(n, slices.Concat(loop, leave, end)), storeLocals(n))
		},
		"locals in a loop": func(n int) *w.Module { return shaped(n, loop, bumpLocals(n), leave, end, storeLocals(n)) },
		"shifting locals": func(n int) *w.Module {
			shift := repeat(n, func(c code, i uint32) code { return c.Op(w.LocalGet, i+1).Op(w.LocalSet, i) })
			return shaped(n, loop, shift, leave, end, storeLocals(n))
		},
		"operands by ifs": func(n int) *w.Module {
			return shaped(0, times(n/10, get.Op(w.I32Load, 2, 0)), times(n, open.Op(w.End)), times(n/10, code{}.Op(w.Call, 2)))
		},
		"wide table": func(n int) *w.Module { return shaped(0, block, table(n, same), end) },
		"locals by table": func(n int) *w.Module {
			return shaped(n, block, leave, bumpLocals(n), table(n, same), end, storeLocals(n))
		},
		"switch": func(n int) *w.Module {
			return shaped(0, times(n, block), table(n, each), times(n, bump(code{}.Op(w.End), 0)))
		},
		"dispatch loop": func(n int) *w.Module {
			cases := repeat(n, func(c code, i uint32) code { return bump(c.Op(w.End), i%20).Op(w.Br, uint32(n)-1-i) })
			return shaped(20, loop, times(n, block), table(n, each), cases, end)
		},
		"accesses":        func(n int) *w.Module { return shaped(0, repeat(n, access)) },
		"accesses by ifs": func(n int) *w.Module { return shaped(0, repeat(n, access), times(n, open.Op(w.End))) },
		"accesses between ifs": func(n int) *w.Module {
			return shaped(0, repeat(n, func(c code, i uint32) code { return append(access(c, i), open...).Op(w.End) }))
		},
		"accesses between branches": func(n int) *w.Module {
			return shaped(0, block, repeat(n, func(c code, i uint32) code { return append(access(c, i), leave...) }), end)
		},
		"locals past branches": func(n int) *w.Module { return shaped(n, loadLocals(n), block, times(n, leave), storeLocals(n), end) },
		"ifs in nested loops": func(n int) *w.Module {
			return shaped(20, loadLocals(20), times(50, loop), times(n, bump(open, 1).Op(w.End)), times(50, leave.Op(w.End)), storeLocals(20))
		},
		"reused addresses": func(n int) *w.Module {
			touch := repeat(30, func(c code, i uint32) code { return c.Op(w.LocalGet, i+1).I32(0).Op(w.I32Store, 2, 0) })
			return shaped(30, loadLocals(30), times(n/10, slices.Concat(touch, touch, get.Op(w.Call, 2))))
		},
		"crowded registers": func(n int) *w.Module {
			return shaped(30, times(n/10, slices.Concat(loadLocals(30), storeLocals(30))), get.Op(w.Call, 2))
		},
		"accesses by calls": func(n int) *w.Module { return shaped(0, repeat(n, access), times(n, get.Op(w.Call, 2))) },
		"calls":             func(n int) *w.Module { return shaped(0, times(n, code{}.Op(w.Call, 1).Op(w.Call, 2))) },
		"indirect calls": func(n int) *w.Module {
			m := shaped(0, times(n, get.Op(w.LocalGet, 0).Op(w.CallIndirect, 0, 0)))
			m.Tables = []w.Table{{Type: w.FuncRef}}
			return m
		},
		"globals by calls": func(n int) *w.Module {
			m := shaped(0, times(n, get.Op(w.Call, 2)))
			m.Globals = slices.Repeat([]w.Global{{Type: i32, Mutable: true, Init: code{}.I32(0)}}, min(n, 1000))
			return m
		},
		"wide calls": func(n int) *w.Module {
			m := shaped(0, times(32, get), times(n, code{}.Op(w.Call, 3)), times(32, code{}.Op(w.Drop)))
			wide := slices.Repeat(types(i32), 32)
			m.AddFunc(signature{Params: wide, Results: wide}, nil, forward(32))
			return m
		},
		"remainders": func(n int) *w.Module { return shaped(0, get, times(n, get.Op(w.I32RemS)), code{}.Op(w.Call, 2)) },
		"conversions": func(n int) *w.Module {
			return shaped(0, get, times(n, code{0xb3, 0xaf, 0xba, 0xab}), code{}.Op(w.Call, 2))
		},
		"floats": func(n int) *w.Module { return shaped(0, get, times(n, code{0xbe, 0x91, 0xbc}), code{}.Op(w.Call, 2)) },
		"vectors": func(n int) *w.Module {
			return shaped(0, get.Op(0xfd11), times(n, code{}.Op(0xfdf9).Op(0xfd62)), code{}.Op(0xfd53).Op(w.Call, 2))
		},
		"sums": func(n int) *w.Module { return shaped(0, get, times(n, get.Op(w.I32Add)), code{}.Op(w.Call, 2)) },
		"many functions": func(n int) *w.Module {
			m := shaped(0)
			for range n {
				m.AddFunc(signature{Params: types(i32)}, nil, times(20, slices.Concat(loop, get.Op(w.Call, 2), leave, end)))
			}
			return m
		},
		"many types": func(n int) *w.Module {
			m := shaped(0)
			for i := range n {
				params := slices.Repeat(types(i32), 128)
				for bit := range 20 {
					params[bit] -= byte(i >> bit & 1)
				}
				m.Types = append(m.Types, signature{Params: params})
			}
			return m
		},
		"globals by functions": func(n int) *w.Module {
			m := shaped(0)
			m.Globals = slices.Repeat([]w.Global{{Type: i32, Mutable: true, Init: code{}.I32(0)}}, 1000)
			for range n {
				m.AddFunc(signature{}, nil, nil)
			}
			return m
		},
	}
}
