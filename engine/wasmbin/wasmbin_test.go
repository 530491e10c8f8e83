package wasmbin

import (
	"bytes"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
)

// sample has every kind of section and segment. Its "run" returns 7 + 7 by a direct and an indirect call.
func sample() *Module {
	m := &Module{
		Tables:   []Table{{FuncRef, Limits{Min: 2}}, {ExternRef, Limits{1, 2, true}}},
		Memories: []Limits{{Min: 1}}, HasDataCount: true,
		Data:    []Data{{Offset: 3, Bytes: []byte("a")}, {Mode: Passive, Bytes: []byte("b")}},
		Customs: []Custom{{"note", []byte("c")}},
	}
	number := FuncType{Results: []ValueType{I32}}
	seven := m.AddFunc(number, []ValueType{I64, I64, V128}, Code{}.I32(7))
	run := m.AddFunc(number, nil, Code{}.Op(RefFunc, seven).Op(Drop).Op(Call, seven).I32(1).Op(CallIndirect, 0, 0).Op(I32Add))
	m.Start = new(m.AddFunc(FuncType{}, nil, nil))
	m.AddGlobal(Global{Type: FuncRef, Init: Code{}.Op(RefFunc, seven)})
	m.AddGlobal(Global{Type: I64, Mutable: true, Init: Code{}.I64(math.MinInt64)})
	m.Exports = []Export{{"run", KindFunc, run}, {"memory", KindMemory, 0}}
	m.Elements = []Element{
		{Type: FuncRef, Funcs: []uint32{NullFunc, seven}}, {Type: ExternRef, Table: 1, Funcs: []uint32{NullFunc}},
		{Mode: Passive, Type: FuncRef, Funcs: []uint32{run}}, {Mode: Declarative, Type: FuncRef, Funcs: []uint32{run}},
	}
	return m
}

func check(module []byte) error {
	m, err := Decode(module)
	if err != nil {
		return err
	}
	return m.Validate(nil)
}

func TestRoundTrip(t *testing.T) {
	decoded, err := Decode(sample().Encode())
	if err != nil || !reflect.DeepEqual(decoded, sample()) {
		t.Errorf("got %+v, %v, want %+v", decoded, err, sample())
	}
}

func TestIntegersRoundTrip(t *testing.T) {
	for shift := range 64 {
		for _, value := range []int64{1 << shift, 1<<shift - 1, -1 << shift, -1<<shift - 1} {
			var wide, narrow Instr
			r := reader{data: Code{}.I64(value).I32(int32(value))}
			r.instr(&wide)
			if r.instr(&narrow); r.err != nil || wide.Value != value || narrow.Value != int64(int32(value)) {
				t.Errorf("%d became %d and %d, %v", value, wide.Value, narrow.Value, r.err)
			}
		}
	}
}

func TestAddFuncImportsRenumbers(t *testing.T) {
	m := sample()
	first, err := m.AddFuncImports(Import{"host", "one", m.AddType(FuncType{Params: []ValueType{F64}})})
	if err != nil || first != 0 {
		t.Fatal(first, err)
	}
	if run, _ := m.Exported("run", KindFunc); run != 2 || !bytes.Equal(m.Globals[0].Init, Code{}.Op(RefFunc, 1)) {
		t.Errorf("run is %d and the global is %x", run, m.Globals[0].Init)
	}
	engine := wazero.NewRuntime(t.Context())
	defer engine.Close(t.Context())
	if _, err := engine.NewHostModuleBuilder("host").NewFunctionBuilder().WithFunc(func(float64) {}).Export("one").Instantiate(t.Context()); err != nil {
		t.Fatal(err)
	}
	instance, err := engine.Instantiate(t.Context(), m.Encode())
	if err != nil {
		t.Fatal(err)
	}
	if results, err := instance.ExportedFunction("run").Call(t.Context()); err != nil || results[0] != 14 {
		t.Errorf("got %v, %v, want 14", results, err)
	}
}

func section(id byte, content string) []byte { return append(Code(header), id).sized([]byte(content)) }

func function(code Code) []byte {
	m := &Module{Memories: []Limits{{}}}
	m.AddFunc(FuncType{}, nil, code)
	return m.Encode()
}

type refusal struct {
	module []byte
	want   string
}

func refusals() []refusal {
	const huge = "\xff\xff\xff\xff\x0f"
	cases := []refusal{
		{nil, "header"},
		{[]byte("\x00asm\x0d\x00\x01\x00"), "component"},
		{[]byte(header + "\x01" + huge), "cut short"},
		{section(14, ""), "unknown section"},
		{section(typeSection, "\x01\x60"+huge), "parameters"},
		{section(importSection, "\x01"+huge), "bytes in a name"},
		{section(importSection, "\x01\x01m\x01n\x02\x00\x00"), `"n" from "m" is not a function`},
		{section(elementSection, "\x01\x01\x00"+huge), "elements"},
		{section(dataSection, "\x01\x01"+huge), "cut short"},
		{section(codeSection, "\x01\x08\x01"+huge+"\x7f\x0b"), "locals"},
		{section(codeSection, "\x01\x0a\x02\x01\x7f"+huge+"\x7f\x0b"), "locals"},
		{function(Code("\x41\x00\x0e" + huge)), "labels in a br_table"},
		{function(slices.Repeat(Code{}.Open(Block), maxNesting)), "nested"},
		{function(slices.Repeat(Code{}.I32(0), maxOperands+1)), "operands on the stack"},
		{function(Code{}.I64(0).Op(I32Eqz)), "function 0: at byte 2: found i64 where i32 is expected"},
		{function(Code{0x27}), "0x27 is not an instruction"},
		{function(Code{}.Op(0xfd9a)), "0xfd9a is not an instruction"},
		{function(Code{0x12, 0}), "tail calls"},
		{function(Code{0x06, 0x40}), "exception handling"},
		{function(Code{0x14, 0}), "typed function references"},
		{function(Code{0xfb, 0}), "garbage collection"},
		{function(Code{0xfe, 3, 0}), "threads"},
		{function(Code{0xfd, 0x80, 2}), "relaxed SIMD"},
		{function(Code{}.Op(MemorySize, 1)), "multiple memories"},
		{section(memorySection, "\x01\x03\x01\x01"), "threads"},
		{section(memorySection, "\x01\x04\x01"), "64-bit memory"},
		{section(tagSection, "\x00"), "exception handling"},
		{section(globalSection, "\x01\x7f\x00\x41\x01\x41\x01\x6a\x0b"), "extended constant expressions"},
	}
	for id := typeSection; id <= dataSection; id++ {
		if id != startSection {
			cases = append(cases, refusal{section(id, huge), "the most allowed is"})
		}
	}
	return cases
}

func TestRefusesByNameAndWithoutAllocating(t *testing.T) {
	for _, c := range refusals() {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := check(c.module)
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40x: got %v, want %q", c.module, err, c.want)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20+500*uint64(len(c.module)) {
			t.Errorf("%.40x: allocated %d bytes", c.module, allocated)
		}
	}
}

func TestValidateTracksOperandsAndSkipsDeadCode(t *testing.T) {
	m, err := Decode(function(Code{}.I32(1).Open(Block).Op(Br, 0).Open(Loop).Op(End).I32(2).Op(Drop).Op(End).Op(Drop)))
	if err != nil {
		t.Fatal(err)
	}
	type fact struct {
		op               Opcode
		height, consumer int32
	}
	var got []fact
	err = m.Validate(func(_ int, instrs []Instr) error {
		for _, in := range instrs {
			got = append(got, fact{in.Op, in.Height, in.Consumer})
		}
		return nil
	})
	want := []fact{{I32Const, 0, 4}, {Block, 1, -1}, {Br, 1, -1}, {End, 1, -1}, {Drop, 0, -1}, {End, 0, -1}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(sample().Encode())
	for _, c := range refusals() {
		if len(c.module) < 100 {
			f.Add(c.module)
		}
	}
	f.Fuzz(func(t *testing.T, module []byte) {
		m, err := Decode(module)
		if err != nil {
			return
		}
		encoded := m.Encode()
		again, err := Decode(encoded)
		if err != nil || !bytes.Equal(again.Encode(), encoded) {
			t.Fatalf("encoding is not stable: %v", err)
		}
		if before, after := m.Validate(nil), again.Validate(nil); (before == nil) != (after == nil) {
			t.Fatalf("validation gave %v, and after encoding %v", before, after)
		}
	})
}
