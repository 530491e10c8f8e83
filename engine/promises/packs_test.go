package promises

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine/pack"
	w "github.com/wasmeval/wasmeval/engine/wasmbin"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

const (
	fourBillion = "\xff\xff\xff\xff\x0f"
	isRefused   = "the module is refused: .*"
)

func file(text string) func(*guest) string { return func(*guest) string { return text } }

func badModules() map[string]hazard {
	oneFunction := wasmHeader + section(1, "\x01\x60\x00\x00") + section(3, "\x01\x00")
	table := []w.Table{{Type: w.FuncRef}}
	with := func(pattern string, body ...code) hazard {
		return refused(isRefused+pattern, func(g *guest) {
			g.Tables = table
			g.function(body...)
		})
	}
	return map[string]hazard{
		"not Wasm":               refusedFile("not a WebAssembly module", file("#!/bin/sh\n")),
		"cut short":              refusedFile("cut short", func(g *guest) string { return string(g.module()[:100]) }),
		"four billion types":     refusedFile(isRefused+"types", file(wasmHeader+section(1, fourBillion))),
		"four billion functions": refusedFile(isRefused+"functions", file(wasmHeader+section(3, fourBillion))),
		"four billion segments":  refusedFile(isRefused+"segments", file(wasmHeader+section(11, fourBillion))),
		"four billion locals":    refusedFile(isRefused+"locals", file(oneFunction+section(10, "\x01"+sized("\x01"+fourBillion+"\x7f\x0b")))),
		"four billion names": attempt("guest: .*unreachable", func(g *guest) code {
			g.Customs = []w.Custom{{Name: "name", Bytes: []byte("\x01" + sized(fourBillion))}}
			return code{}.Op(w.Unreachable)
		}),
		"8,000 nested loops": with("compile", times(8_000, code{}.Open(w.Loop)), times(8_000, local(0).Op(w.BrIf, 0).Op(w.End))),
		"2,000 locals over 2,000 ifs": refused(isRefused+"(compile|locals)", func(g *guest) {
			use := each(2_000, func(i int) code { return join(local(0), local(uint32(i))).Op(w.I32Store, 0, 0) })
			g.AddFunc(w.FuncType{}, slices.Repeat([]w.ValueType{w.I32}, 2_000), join(times(2_000, local(0).Open(w.If).Op(w.End)), use))
		}),
		"too much to compile": refused(isRefused+"too long to compile", func(g *guest) {
			for range 50 {
				g.function(slowToCompile())
			}
		}),
		"table.grow":              with("table", code{}.Op(w.RefNull, uint32(w.FuncRef)).I32(1<<30).Op(w.TableGrow, 0).Op(w.Drop)),
		"table.set":               with("table", code{}.I32(0).Op(w.RefNull, uint32(w.FuncRef)).Op(w.TableSet, 0)),
		"an atomic wait":          with("threads", code{0xfe, 0x01, 2, 0}),
		"a tail call":             with("tail call", code{0x12, 0}),
		"an exception":            with("exception", code{0x08, 0}),
		"relaxed SIMD":            with("relaxed", code{0xfd, 0x80, 0x02}),
		"setting the fuel global": with("global", code{}.I64(1<<62).Op(w.GlobalSet, 0)),
		"a table of 2^27":         refused(isRefused+"table", func(g *guest) { g.Tables = []w.Table{{Type: w.FuncRef, Limits: w.Limits{Min: 1 << 27}}} }),
		"a vector global": refused(isRefused+"global", func(g *guest) {
			g.AddGlobal(w.Global{Type: w.V128, Mutable: true, Init: code{}.V128(0, 0)})
		}),
		"4 GiB from the start": refused("memory limit", func(g *guest) { g.Memories[0].Min = 65_536 }),
		"data past the end":    refused(isRefused+"data", func(g *guest) { g.Data = []w.Data{{Offset: 1 << 31, Bytes: []byte("x")}} }),
		"importing the meter":  refused("wasmeval:", importing("wasmeval:meter", "refuel")),
		"an unknown import":    refused("does not provide", importing("env", "system")),
		"a mistyped import":    refused("its type is", importing("wasmeval", "send")),
		"an endless start": refused("init-fuel limit", func(g *guest) {
			g.Start = new(g.AddFunc(w.FuncType{}, nil, forever()))
		}),
		"a start that traps": refused("unreachable", func(g *guest) {
			g.Start = new(g.AddFunc(w.FuncType{}, nil, grow(100).Op(w.Unreachable)))
		}),
		"sending while it initialises": refused("only while an eval runs", func(g *guest) { g.export("_initialize", w.FuncType{}, g.say("hello")) }),
		"machine code cut short in the cache": func(d *desk) {
			g, cache := newGuest(d, false), d.useEmptyCache()
			source := g.beside(forever()).save()
			d.expect(0, d.runArgs(source, "healthy")...)
			compiled, _ := filepath.Glob(filepath.Join(cache, "vm", "code-*", "wazero", "*", "*"))
			if len(compiled) == 0 {
				d.Fatal("nothing was cached")
			}
			d.check(os.Truncate(compiled[0], 100))
			d.contains(outOfFuel, source, "--fuel", "1e7")
		},
		"100,000 data segments": attempt(outOfFuel, func(g *guest) code {
			g.Data = slices.Repeat([]w.Data{{Offset: scratch, Bytes: []byte("x")}}, 100_000)
			return forever()
		}),
	}
}

// slowToCompile is just within what one function may cost.
func slowToCompile() code {
	return join(local(0), times(20_000, local(0).Op(w.I32RemS))).Op(w.I32Load, 0, 0).Op(w.Drop)
}

func importing(module, name string) func(*guest) {
	return func(g *guest) {
		_, err := g.AddFuncImports(w.Import{Module: module, Name: name, Type: g.AddType(w.FuncType{})})
		g.check(err)
		// The evals' calls are numbered as before, and must stay valid.
		g.run = nil
	}
}

func badPacks() map[string]hazard {
	manifest := func(pattern string, fields func(*guest) string) hazard {
		return refusedFile(pattern, func(g *guest) string { return forged(g.module(), `{"format":1,`+fields(g)+`}`, "") })
	}
	// reporter checks that the run is saved, whatever its reporter does.
	reporter := func(pattern string, kind pack.Reporter, report func(*guest) code) hazard {
		return func(d *desk) {
			g := newGuest(d, false)
			g.beside(g.say("hello")).export("wasmeval_report", signature("i", ""), report(g))
			g.manifest.Reporters, g.manifest.Evals[0].Reporters = []pack.Reporter{kind}, []int{0}
			d.refuses(pattern, d.runArgs(g.save(), "--out", "run")...)
			d.matches(d.expect(0, "replay", "run").stdout, "2 of 2")
		}
	}
	custom := pack.Reporter{Kind: pack.CustomReporter}
	const disagrees = "other evals than its manifest"
	return map[string]hazard{
		"a huge manifest":       manifest("larger than", func(*guest) string { return `"name":"` + strings.Repeat("n", 65*mib) + `"` }),
		"a deep manifest":       manifest("not valid|exceed", file(`"evals":[{"id":"a","metadata":`+nested(200_000)+`}]`)),
		"a million empty evals": manifest("items|id must", func(g *guest) string { return `"evals":` + list(g.scale(100_000, 20_000_000), "{}") }),
		"tags by the million": manifest("two evals", func(g *guest) string {
			return `"evals":` + list(g.scale(200, 20_000), `{"id":"a","tags":`+list(1_000, `""`)+`}`)
		}),
		"a huge reporter's name":      manifest("no reporter", func(*guest) string { return `"reporters":[{"kind":"` + strings.Repeat("k", mib) + `"}]` }),
		"a huge unknown key":          manifest("not valid", func(*guest) string { return `"` + strings.Repeat("k", mib) + `":0` }),
		"a huge capability":           manifest("capability", func(*guest) string { return `"capabilities":["` + strings.Repeat("k", mib) + `"]` }),
		"an asset of 1 TiB":           manifest("exceed the limit", file(`"assets":[{"path":"a","size":1099511627776,"packed":0}]`)),
		"an asset outside":            manifest("leaves the project", file(`"assets":[{"path":"../a","size":0,"packed":0}]`)),
		"a format from the future":    refusedFile("format 99", func(g *guest) string { return forged(g.module(), `{"format":99,"new":1}`, "") }),
		"a hidden eval":               refused(disagrees, func(g *guest) { g.listing = `{"evals":[{"id":"bad"},{"id":"healthy"},{"id":"hidden"}]}` }),
		"a hidden agent":              refused(disagrees, func(g *guest) { g.listing = `{"evals":[{"id":"bad","agent":"dear"},{"id":"healthy"}]}` }),
		"hidden rows":                 refused(disagrees, func(g *guest) { g.listing = `{"evals":[{"id":"bad","count":9},{"id":"healthy"}]}` }),
		"a listing that is not":       refused("list of evals is not valid", func(g *guest) { g.listing = "<html>" }),
		"a need that was not granted": refused("sandbox capability", func(g *guest) { g.manifest.Capabilities = limits.Grants{limits.AllowSandbox} }),
		"an agent of its own choosing": func(d *desk) {
			g := newGuest(d, false)
			g.eval(pack.Entry{ID: "bad", Agent: "exec:touch ran"}, g.say("hello"))
			d.refuses("agent", "run", g.save())
			if _, err := os.Stat(d.path("ran")); err == nil {
				d.Error("the pack's command ran")
			}
		},
		"raising its own limits": attempt(outOfMemory, func(g *guest) code {
			g.manifest.Limits = limits.Limits{limits.Memory: 2 << 30}
			return grow(1 << 14)
		}),
		"a hundred million rows": func(d *desk) {
			g := newGuest(d, false)
			g.eval(pack.Entry{ID: "rows", Count: new(99_000_000)})
			source := g.save()
			for _, args := range [][]string{d.runArgs(source), d.runArgs(source, "--dry", "--json"), {"list", source}} {
				d.refuses("evals limit", args...)
			}
		},
		"changed after signing": refusedFile("signature is broken", func(g *guest) string {
			signed, err := g.pack().Sign(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
			g.check(err)
			return strings.Replace(string(signed.Bytes), "hello", "jello", 1)
		}),
		"a report outside the run":   reporter("only inside the run folder", pack.Reporter{Kind: "json", Path: "../run.json"}, just()),
		"a reporter that escapes":    reporter("only inside the run folder", custom, once("report", `{"op":"write","path":"../../x","content":"x"}`)),
		"a reporter without end":     reporter("fuel limit", custom, flood("report", `{"op":"next"}`)),
		"a reporter that fills disk": reporter("record-bytes", custom, flood("report", `{"op":"write","path":"x","append":true,"content":"`+strings.Repeat("x", mib)+`"}`)),
		"a reporter with many files": reporter("1000 files", custom, func(g *guest) code {
			return each(1_100, func(i int) code { return g.ask("report", fmt.Sprintf(`{"op":"write","path":"%d"}`, i)) })
		}),
	}
}
