package meter

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	w "github.com/wasmeval/wasmeval/engine/wasmbin"
)

func changed(m *w.Module, change func(*w.Module)) *w.Module {
	change(m)
	return m
}

func withTable(body code) *w.Module {
	return changed(shaped(0, body), func(m *w.Module) {
		m.Tables, m.Elements = []w.Table{{Type: w.FuncRef}}, []w.Element{{Mode: w.Passive, Type: w.FuncRef}}
	})
}

func withImport(module string, s signature) *w.Module {
	m := &w.Module{}
	m.Imports = []w.Import{{Module: module, Name: "f", Type: m.AddType(s)}}
	return m
}

type refusal struct {
	module *w.Module
	want   string
}

func refusals() map[string]refusal {
	exporting := func(name string) *w.Module { return changed(shaped(0), func(m *w.Module) { m.Exports[0].Name = name }) }
	withGlobal := func(t ValueType, init code) *w.Module {
		return &w.Module{Globals: []w.Global{{Type: t, Mutable: true, Init: init}}}
	}
	zero, function := code{}.I32(0), code{}.Op(w.RefFunc, 0)
	return map[string]refusal{
		"the fuel global":   {shaped(0, code{}.I64(1<<60).Op(w.GlobalSet, 0)), "there is no global 0"},
		"a helper":          {shaped(0, code{}.Op(w.Call, 3)), "there is no function 3"},
		"a scratch local":   {shaped(0, code{}.I32(1).I32(1).Op(w.I32RemU).Op(w.LocalSet, 1)), "there is no local 1"},
		"the outer label":   {shaped(0, code{}.Op(w.Call, 1).Op(w.BrIf, 1)), "there is no label 1"},
		"an added type":     {shaped(0, code{}.OpenTyped(w.Block, 2).Op(w.End)), "there is no type 2"},
		"an added memory":   {changed(shaped(0, code{}.Op(w.MemorySize, 0).Op(w.Drop)), func(m *w.Module) { m.Memories = nil }), "there is no memory"},
		"code past the end": {shaped(0, code{}.Op(w.End).Open(w.Block)), "after its end"},
		"the fuel export":   {exporting(FuelGlobal), "reserved"},
		"the memory export": {exporting(MemoryExport), "reserved"},
		"the meter import":  {withImport(ImportModule, signature{}), "reserved"},
		"the guard import":  {withImport(ExtismGuardModule, signature{}), "reserved"},
		"reference import":  {withImport("env", signature{Params: types(w.FuncRef)}), "vectors or references"},
		"vector global":     {withGlobal(w.V128, code{}.V128(0, 0)), "snapshot"},
		"reference global":  {withGlobal(w.ExternRef, append(code{}.Op(w.RefNull), w.ExternRef)), "snapshot"},
		"table.set":         {withTable(append(times(1, zero), function...).Op(w.TableSet, 0)), "changes a table"},
		"table.grow":        {withTable(times(1, function).I32(1<<30).Op(w.TableGrow, 0).Op(w.Drop)), "changes a table"},
		"table.fill":        {withTable(append(times(1, zero), function...).I32(0).Op(w.TableFill, 0)), "changes a table"},
		"table.copy":        {withTable(times(3, zero).Op(w.TableCopy, 0, 0)), "changes a table"},
		"table.init":        {withTable(times(3, zero).Op(w.TableInit, 0, 0)), "changes a table"},
		"huge table":        {&w.Module{Tables: []w.Table{{Type: w.FuncRef, Limits: w.Limits{Min: 1 << 27}}}}, "slots in a table"},
		"stray elements":    {changed(withTable(nil), func(m *w.Module) { m.Elements[0] = w.Element{Type: w.FuncRef, Offset: 1} }), "outside its table"},
		"stray data":        {changed(shaped(0), func(m *w.Module) { m.Data = []w.Data{{Offset: 1<<32 - 1, Bytes: []byte{1, 2}}} }), "outside the memory"},
	}
}

func TestRefusals(t *testing.T) {
	for name, c := range refusals() {
		if _, err := Instrument(c.module.Encode()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestCostlyShapesAreRefused(t *testing.T) {
	shapes := costlyShapes()
	for name, n := range map[string]int{
		"nested loops": 8_000, "locals by ifs": 2_000, "idle locals by nested loops": 500, "locals by nested loops": 500,
		"locals by branches": 2_000, "locals past branches": 3_000, "locals by table": 2_000, "shifting locals": 2_000,
		"branch chain": 50_000, "loops in a row": 15_000, "operands by ifs": 10_000, "globals by calls": 3_000,
		"indirect calls": 40_000, "accesses between branches": 5_000, "accesses by calls": 40_000, "wide calls": 10_000, "wide table": 70_000,
		"many types": 3_000, "many functions": 20_000, "sums": 300_000,
	} {
		if _, err := Instrument(shapes[name](n).Encode()); err == nil {
			t.Errorf("%s: %d was accepted", name, n)
		}
	}
	for name, shape := range shapes {
		if _, err := Instrument(shape(50).Encode()); err != nil {
			t.Errorf("%s: 50 was not accepted: %v", name, err)
		}
	}
}

// BenchmarkCostliestCompile compiles nearly the largest module of each shape that the meter accepts.
func BenchmarkCostliestCompile(b *testing.B) {
	for name, shape := range costlyShapes() {
		b.Run(name, func(b *testing.B) {
			var largest *Module
			for n := 50; ; n += n / 4 {
				metered, err := Instrument(shape(n).Encode())
				if err != nil {
					break
				}
				largest = metered
			}
			b.ReportAllocs()
			for b.Loop() {
				runtime := wazero.NewRuntime(b.Context())
				_, err := runtime.CompileModule(b.Context(), largest.Code)
				must(b, err)
				runtime.Close(b.Context())
			}
		})
	}
}

func TestDescribesTheModule(t *testing.T) {
	m := withImport(ExtismKernelModule, signature{Params: types(i64)})
	m.Memories, m.Data = []w.Limits{{Min: 2, Max: 5, HasMax: true}}, []w.Data{{Offset: 9, Bytes: []byte("one")}}
	m.Globals = []w.Global{{Type: i32, Init: code{}.I32(1)}, {Type: w.F64, Mutable: true, Init: code{}.F64(1)}}
	m.Start = new(m.AddFunc(signature{}, nil, nil))
	m.Exports = []w.Export{{Name: "again"}, {Name: "heap", Kind: w.KindMemory}}
	got, err := Instrument(m.Encode())
	must(t, err)
	want := &Module{
		Code: got.Code, Data: []Segment{{9, []byte("one")}}, InitialPages: 2, MaxPages: 5, Globals: []string{"wasmeval:global:1"},
		Imports: []Import{{ExtismGuardModule, "f", types(i64), nil}},
		Exports: []Export{{"again", types(i64), nil}, {StartExport, nil, nil}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}

	m.Data, m.HasDataCount = append(m.Data, w.Data{Bytes: []byte("two")}), true
	m.Customs = []w.Custom{{Name: "name", Bytes: []byte("\x01\x05\xff\xff\xff\xff\x0f")}}
	other, err := Instrument(m.Encode())
	must(t, err)
	if !bytes.Equal(other.Code, got.Code) {
		t.Error("active data or a custom section changed the code")
	}
}

func TestResettingGlobalsRestoresDroppedSegments(t *testing.T) {
	m := shaped(0, code{}.I32(0).I32(1).I32(2).Op(w.MemoryInit, 1, 0).Op(w.DataDrop, 1))
	m.Data, m.HasDataCount = []w.Data{{}, {Mode: w.Passive, Bytes: []byte("abc")}}, true
	metered, err := Instrument(m.Encode())
	must(t, err)
	in := startMetered(t, compiler, m.Encode())
	in.mustCall(t, "main", 0)
	if _, err := in.call("main", 0); !strings.Contains(trap(err), "out of bounds") {
		t.Errorf("copying from a dropped segment gave %v", err)
	}
	for _, name := range metered.Globals {
		in.ExportedGlobal(name).(api.MutableGlobal).Set(0)
	}
	in.Memory().WriteString(0, "..")
	in.mustCall(t, "main", 0)
	if got, _ := in.Memory().Read(0, 2); string(got) != "bc" {
		t.Errorf("memory holds %q", got)
	}
}

func TestRefFuncKeepsNoMemory(t *testing.T) {
	body := code{}.Open(w.Loop).Op(w.RefFunc, 0).Op(w.RefIsNull).Op(w.LocalGet, 0).Op(w.I32Add).
		I32(1).Op(w.I32Sub).Op(w.LocalTee, 0).Op(w.BrIf, 0).Op(w.End)
	in := startMetered(t, compiler, shaped(0, body).Encode())
	if allocations := testing.AllocsPerRun(1, func() { in.mustCall(t, "main", 100_000) }); allocations > 100 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzInstrument(f *testing.F) {
	for _, c := range refusals() {
		f.Add(c.module.Encode())
	}
	for _, shape := range costlyShapes() {
		f.Add(shape(3).Encode())
	}
	for seed := range uint64(5) {
		f.Add(generate(seed, false))
	}
	f.Fuzz(func(t *testing.T, module []byte) {
		metered, err := Instrument(module)
		if err != nil {
			return
		}
		runtime := wazero.NewRuntime(t.Context())
		defer runtime.Close(t.Context())
		_, err = runtime.CompileModule(t.Context(), metered.Code)
		must(t, err)
	})
}
