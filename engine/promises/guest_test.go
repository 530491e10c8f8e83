package promises

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine/pack"
	w "github.com/wasmeval/wasmeval/engine/wasmbin"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

type code = w.Code

// A guest reads its input to address 0. Its texts follow some scratch space.
const (
	idOffset  = int32(len(`{"id":"`))
	scratch   = 8 << 10
	firstText = 16 << 10
)

// Imports are written as name/parameters/results, with i for i32 and I for i64.
const (
	dispatched   = "send wait check judge sandbox asset log report"
	wasiImports  = "fd_write/iiii/i random_get/ii/i poll_oneoff/iiii/i clock_time_get/iIi/i proc_exit/i/ path_open/iiiiiIIii/i"
	extismKernel = "alloc/I/I free/I/ length/I/I store_u8/Ii/ store_u64/II/ load_u8/I/i input_load_u8/I/i output_set/II/ " +
		"var_set/II/ http_request/II/I log_info/I/"
)

// guest is a pack made by hand. Its evals' ids start with different letters.
type guest struct {
	w.Module
	*desk
	manifest pack.Manifest
	assets   map[string]pack.File
	// listing, if set, is what the guest lists in place of the manifest's evals.
	listing string

	extism   bool
	imported map[string]uint32
	texts    []byte
	run      code
}

func newGuest(d *desk, extism bool) *guest {
	g := &guest{desk: d, extism: extism, imported: map[string]uint32{}, assets: map[string]pack.File{}}
	g.manifest.Name, g.Memories = "handmade", []w.Limits{{}}
	g.importFrom("wasi_snapshot_preview1", wasiImports)
	if extism {
		g.importFrom("extism:host/env", extismKernel)
		g.importFrom("extism:host/user", strings.ReplaceAll(dispatched+" ", " ", "/I/I "))
	} else {
		g.importFrom("wasmeval", strings.ReplaceAll(dispatched+" ", " ", "/ii/i ")+"read/i/ output/ii/")
	}
	return g
}

func signature(params, results string) w.FuncType {
	types := func(letters string) (list []w.ValueType) {
		for _, letter := range letters {
			list = append(list, map[rune]w.ValueType{'i': w.I32, 'I': w.I64}[letter])
		}
		return list
	}
	return w.FuncType{Params: types(params), Results: types(results)}
}

func (g *guest) importFrom(module, functions string) {
	for function := range strings.FieldsSeq(functions) {
		parts := strings.Split(function, "/")
		g.imported[parts[0]] = uint32(len(g.Imports))
		g.Imports = append(g.Imports, w.Import{Module: module, Name: parts[0], Type: g.AddType(signature(parts[1], parts[2]))})
	}
}

// value calls an import with constants or code as its arguments.
func (g *guest) value(name string, args ...any) (c code) {
	for i, arg := range args {
		if operand, isCode := arg.(code); isCode {
			c = append(c, operand...)
		} else if g.TypeOf(g.imported[name]).Params[i] == w.I64 {
			c = c.I64(int64(arg.(int)))
		} else {
			c = c.I32(int32(arg.(int)))
		}
	}
	return c.Op(w.Call, g.imported[name])
}

// call is value without the result.
func (g *guest) call(name string, args ...any) code {
	return join(g.value(name, args...), times(len(g.TypeOf(g.imported[name]).Results), code{}.Op(w.Drop)))
}

// place returns the address of a text.
func (g *guest) place(text string) int {
	g.texts = append(g.texts, text...)
	return firstText + len(g.texts) - len(text)
}

// block leaves the offset of an Extism block that holds the text.
func (g *guest) block(text string) code {
	c := g.value("alloc", len(text)).Op(w.LocalSet, handle)
	for i := range len(text) {
		c = join(c, g.call("store_u8", local(handle).I64(int64(i)).Op(w.I64Add), int(text[i])))
	}
	return join(c, local(handle))
}

// ask makes a host call and ignores the reply.
func (g *guest) ask(function, request string) code {
	if g.extism {
		return g.call(function, g.block(request))
	}
	return g.call(function, g.place(request), len(request))
}

func (g *guest) say(text string) code {
	return g.ask("send", `{"op":"send","wait":true,"text":`+quote(text)+`}`)
}

func (g *guest) match(value, matcher string) code {
	return g.ask("check", `{"op":"value","value":`+value+`,"matcher":`+matcher+`}`)
}

func (g *guest) asset(path, text string) { g.assets[path] = pack.File{Data: []byte(text)} }

// Every function has these i64 locals.
const (
	handle  = 1
	counter = 2
)

// function adds one without parameters, and returns a call to it.
func (g *guest) function(body ...code) code {
	return code{}.Op(w.Call, g.AddFunc(w.FuncType{}, []w.ValueType{w.I32, w.I64, w.I64}, join(body...)))
}

func (g *guest) eval(entry pack.Entry, body ...code) {
	first := code{}.I32(idOffset).Op(w.I32Load8U, 0, 0)
	if g.extism {
		first = g.value("input_load_u8", int(idOffset))
	}
	g.manifest.Evals = append(g.manifest.Evals, entry)
	g.run = join(g.run, first.I32(int32(entry.ID[0])).Op(w.I32Eq).Open(w.If), g.function(body...).Op(w.End))
}

func (g *guest) export(name string, kind w.FuncType, body ...code) {
	index := g.AddFunc(kind, []w.ValueType{w.I64, w.I64, w.I64}, join(body...))
	g.Exports = append(g.Exports, w.Export{Name: name, Index: index})
}

func (g *guest) module() []byte {
	if g.listing == "" {
		listing, err := wire.Marshal(g.manifest.Listing)
		g.check(err)
		g.listing = string(listing)
	}
	if g.extism {
		g.export("wasmeval_list", signature("", "i"), g.call("output_set", g.block(g.listing), len(g.listing)).I32(0))
		g.export("wasmeval_run", signature("", "i"), g.run.I32(0))
	} else {
		g.export("wasmeval_list", signature("i", ""), g.call("output", g.place(g.listing), len(g.listing)))
		g.export("wasmeval_run", signature("i", ""), g.call("read", 0), g.run)
	}
	g.Memories[0].Min = max(g.Memories[0].Min, uint32((firstText+len(g.texts))/w.PageSize+1))
	g.Data = append(g.Data, w.Data{Offset: firstText, Bytes: g.texts})
	g.Exports = append(g.Exports, w.Export{Name: "memory", Kind: w.KindMemory})
	return g.Encode()
}

func (g *guest) pack() *pack.Pack {
	made, err := pack.New(g.module(), g.manifest, g.assets)
	g.check(err)
	return made
}

func (g *guest) save() string { return g.write("pack.wasm", string(g.pack().Bytes)) }

func join(codes ...code) code { return slices.Concat(codes...) }

func times(n int, c code) code { return slices.Repeat(c, n) }

func local(index uint32) code { return code{}.Op(w.LocalGet, index) }

func forever(body ...code) code {
	return join(code{}.Open(w.Loop), join(body...)).Op(w.Br, 0).Op(w.End)
}

func repeat(n int, body ...code) code {
	again := local(counter).I64(1).Op(w.I64Sub).Op(w.LocalTee, counter).I64(0).Op(w.I64Ne).Op(w.BrIf, 0)
	return join(code{}.I64(int64(n)).Op(w.LocalSet, counter).Open(w.Loop), join(body...), again).Op(w.End)
}

func each[Part ~string | ~[]byte](n int, part func(i int) Part) Part {
	var whole []byte
	for i := range n {
		whole = append(whole, part(i)...)
	}
	return Part(whole)
}

func grow(pages int32) code { return code{}.I32(pages).Op(w.MemoryGrow, 0).Op(w.Drop) }

func fill(from, length int32) code { return code{}.I32(from).I32(1).I32(length).Op(w.MemoryFill, 0) }

func quote(text string) string {
	quoted, _ := wire.Marshal(text)
	return string(quoted)
}

// list is a JSON array of n equal items.
func list(n int, item string) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

const wasmHeader = "\x00asm\x01\x00\x00\x00"

func sized(payload string) string {
	return string(binary.AppendUvarint(nil, uint64(len(payload)))) + payload
}

func section(id byte, payload string) string { return string(id) + sized(payload) }

// forged is a pack that pack.New would refuse to make.
func forged(module []byte, manifest, assets string) string {
	return string(module) + section(0, sized("wasmeval.manifest")+manifest) + section(0, sized("wasmeval.assets")+assets)
}

// frame is a zstd frame of the text and then a run of one byte, at 4 bytes for 128 KiB.
func frame(text string, filler byte, length int) string {
	const header, longestBlock, raw, runLength = "\x28\xb5\x2f\xfd\x00\x50", 128 << 10, 0, 2
	blockHeader := func(kind, size int) string {
		return string(binary.LittleEndian.AppendUint32(nil, uint32(size<<3|kind))[:3])
	}
	return header + blockHeader(raw, len(text)) + text + strings.Repeat(blockHeader(runLength, longestBlock)+string(filler), length/longestBlock) + blockHeader(raw|1, 0)
}

func entry(id string) pack.Entry { return pack.Entry{ID: id} }

func trapUnless(value code, want int) code {
	return join(value).I32(int32(want)).Op(w.I32Ne).Open(w.If).Op(w.Unreachable).Op(w.End)
}
