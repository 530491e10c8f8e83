package meter

import (
	"errors"
	"slices"
	"testing"
	"time"

	w "github.com/wasmeval/wasmeval/engine/wasmbin"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

// endlessShapes never return, or not within a lifetime.
func endlessShapes() map[string]*w.Module {
	forever := func(locals int, body ...code) *w.Module {
		return shaped(locals, code{}.Open(w.Loop), slices.Concat(body...), code{}.Op(w.Br, 0).Op(w.End))
	}
	chain := func(link code) *w.Module {
		return forever(0, code{}.Op(w.LocalGet, 0), times(50, link), code{}.Op(w.LocalSet, 0), code{}.I32(64).Op(w.LocalGet, 0).Op(w.I32Store, 2, 0))
	}
	floats := func(start float64, link code) *w.Module {
		return forever(0, code{}.I32(64).I32(0).Op(w.F64Load, 3, 0).F64(start).Op(w.F64Add), times(50, link), code{}.Op(w.F64Store, 3, 0))
	}
	tree := shaped(0, code{}.Op(w.Call, 3))
	for next := range uint32(60) {
		tree.AddFunc(signature{}, nil, code{}.Op(w.Call, next+4).Op(w.Call, next+4))
	}
	tree.AddFunc(signature{}, nil, nil)
	indirect := forever(0, code{}.I32(0).I32(0).Op(w.CallIndirect, 0, 0))
	indirect.Tables, indirect.Elements = []w.Table{{Type: w.FuncRef, Limits: w.Limits{Min: 1}}}, []w.Element{{Type: w.FuncRef, Funcs: []uint32{2}}}
	large := func(m *w.Module) *w.Module { m.Memories[0].Min = 1024; return m }
	// Each address depends on the load before it.
	misses := large(chain(code{}.Op(w.LocalTee, 0).Op(w.I32Load8U, 0, 0).Op(w.LocalGet, 0).Op(w.I32Add).
		I32(1_664_525).Op(w.I32Mul).I32(12_345).Op(w.I32Add).I32(64<<20 - 1).Op(w.I32And)))
	misses.Code[0].Code = append(code{}.I32(0).I32(0).I32(64<<20).Op(w.MemoryFill, 0), misses.Code[0].Code...)
	rotate := repeat(200, func(c code, i uint32) code { return c.Op(w.LocalGet, i+1).Op(w.LocalSet, i) })
	return map[string]*w.Module{
		"empty loop":     forever(0),
		"br_table":       shaped(0, code{}.Open(w.Loop).Op(w.LocalGet, 0).Op(w.BrTable, 2, 0, 0, 0).Op(w.End)),
		"call tree":      tree,
		"calls":          forever(0, code{}.I32(0).Op(w.Call, 2)),
		"indirect calls": indirect,
		"sums":           chain(code{}.I32(3).Op(w.I32Add)),
		"products":       chain(code{}.Op(w.LocalGet, 0).Op(w.I32Mul)),
		"divisions":      chain(code{}.I32(-1).Op(w.I32Or).I32(7).Op(w.I32RemU)),
		"loads":          chain(code{}.Op(w.I32Load, 2, 0)),
		"subnormals":     floats(1e-310, code{}.F64(1.0000001).Op(w.F64Mul)),
		"square roots":   floats(3, code{0x9f}),
		"conversions":    chain(code{0xb8, 0xab}),
		"moves":          forever(200, rotate, code{}.Op(w.LocalGet, 0).I32(1).Op(w.I32Add).Op(w.LocalSet, 200)),
		"empty fills":    forever(0, code{}.I32(0).I32(0).I32(0).Op(w.MemoryFill, 0)),
		"cache misses":   misses,
		"large fills":    large(forever(0, code{}.I32(0).I32(1).I32(64<<20).Op(w.MemoryFill, 0))),
		"large copies":   large(forever(0, code{}.I32(1).I32(32<<20).I32(32<<20-1).Op(w.MemoryCopy, 0, 0))),
		"ref.func":       forever(0, code{}.Op(w.RefFunc, 0).Op(w.Drop)),
	}
}

func TestEndlessCodeRunsOutOfFuel(t *testing.T) {
	for name, m := range endlessShapes() {
		var used []int64
		for _, e := range []engine{compiler, interpreter} {
			in := startMetered(t, e, m.Encode())
			in.limit, in.slice = 100_000, 1_000
			if _, err := in.call("main", 0); !errors.Is(err, errFuel) {
				t.Errorf("%s ended with %v", name, err)
			}
			used = append(used, in.used)
			in.close()
		}
		if used[0] != used[1] {
			t.Errorf("%s stopped at %d compiled and %d interpreted", name, used[0], used[1])
		}
	}
}

// BenchmarkEndless reports how long each endless shape takes to use up the default fuel.
func BenchmarkEndless(b *testing.B) {
	const sample = 200_000_000
	for name, m := range endlessShapes() {
		b.Run(name, func(b *testing.B) {
			in := startMetered(b, compiler, m.Encode())
			for b.Loop() {
				in.limit = in.used + sample
				in.stack.Set(defaultStack())
				_, _ = in.call("main", 0)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(time.Second)*float64(limits.Limits{}.Get(limits.Fuel))/float64(in.used), "s/default-fuel")
		})
	}
}

func TestBulkWorkIsPaidForBeforeItIsDone(t *testing.T) {
	in := startMetered(t, compiler, shaped(0, code{}.I32(0).I32(7).Op(w.LocalGet, 0).Op(w.MemoryFill, 0)).Encode())
	in.limit, in.slice = 10_000, 100
	if _, err := in.call("main", 60_000); !errors.Is(err, errFuel) {
		t.Fatalf("ended with %v", err)
	}
	if first, _ := in.Memory().ReadByte(0); first != 0 {
		t.Error("the memory was filled")
	}
}

func TestLocalsAreCharged(t *testing.T) {
	in := startMetered(t, compiler, shaped(8_000).Encode())
	if in.mustCall(t, "main", 0); in.used < 2_000 {
		t.Errorf("8,000 locals cost %d", in.used)
	}
}

func TestHostHearsOfGrowth(t *testing.T) {
	grow := code{}.I32(2).Op(w.MemoryGrow, 0).I32(-1).Op(w.MemoryGrow, 0).Op(w.I32Add)
	in := startMetered(t, compiler, withMain(signature{Results: types(i32)}, nil, grow).Encode())
	if sum := uint32(in.mustCall(t, "main")); sum != 0 || !slices.Equal(in.grown, []uint32{2, 1<<32 - 1}) {
		t.Errorf("the results add up to %d, and the host heard %v", sum, in.grown)
	}
}

// Work after a recursive call is done on the way out, where there is no loop or entry.
func TestHostIsCalledWhileRecursionUnwinds(t *testing.T) {
	descend := code{}.Op(w.LocalGet, 0).Open(w.If).Op(w.LocalGet, 0).I32(1).Op(w.I32Sub).Op(w.Call, 0).Op(w.End)
	in := startMetered(t, compiler, shaped(0, descend, times(20_000, bump(nil, 0))).Encode())
	in.slice = 10_000
	if in.mustCall(t, "main", 100); in.used < 100*20_000 || in.used > int64(in.refuels+1)*in.slice*3/2 {
		t.Errorf("used %d fuel in %d slices", in.used, in.refuels+1)
	}
}

// wazero's own overflow comes at a depth that depends on the CPU, so the meter's must come first.
func TestStackLimitComesBeforeWazeros(t *testing.T) {
	shapes := costlyShapes()
	for _, name := range []string{
		"sums", "locals by nested ifs", "locals in a loop", "dispatch loop", "indirect calls",
		"remainders", "wide calls", "operands by ifs", "reused addresses", "crowded registers",
	} {
		m := shapes[name](60)
		m.Code[0].Code = append(code{}.Op(w.LocalGet, 0).Op(w.Call, 0), m.Code[0].Code...)
		in := startMetered(t, compiler, m.Encode())
		if _, err := in.call("main", 0); !errors.Is(err, errStack) {
			t.Errorf("%s ended with %s", name, trap(err))
		}
		in.close()
	}
}
