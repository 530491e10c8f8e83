package promises

import (
	"strconv"
	"strings"

	"github.com/wasmeval/wasmeval/engine/pack"
	w "github.com/wasmeval/wasmeval/engine/wasmbin"
)

const (
	outOfFuel   = "fuel: reached the fuel limit"
	outOfMemory = "memory: reached the memory limit"
	outOfStack  = "stack: "
	outOfBounds = "guest: .*outside its memory"
)

func just(body ...code) func(*guest) code { return func(*guest) code { return join(body...) } }

func badCode() map[string]hazard {
	return map[string]hazard{
		"endless loop": attempt(outOfFuel, just(forever())),
		"call tree without a loop": attempt(outOfFuel, func(g *guest) code {
			call := g.function()
			for range 64 {
				call = g.function(call, call)
			}
			return call
		}),
		"endless recursion": attempt(outOfStack, func(g *guest) code { return g.function(code{}.Op(w.Call, g.NumFuncs())) }),
		"recursion with large frames": attempt(outOfStack, func(g *guest) code {
			const live = 500
			return g.function(times(live, local(0).Op(w.I64Load, 0, 0)).Op(w.Call, g.NumFuncs()), times(live-1, code{}.Op(w.I64Add)).Op(w.Drop))
		}),
		"recursion through a table": attempt(outOfStack, func(g *guest) code {
			g.Tables = []w.Table{{Type: w.FuncRef, Limits: w.Limits{Min: 1}}}
			g.Elements = []w.Element{{Type: w.FuncRef, Funcs: []uint32{g.NumFuncs()}}}
			return g.function(code{}.I32(0).Op(w.CallIndirect, g.AddType(w.FuncType{}), 0))
		}),
		"endless growth":  attempt(outOfMemory, just(forever(grow(1)))),
		"growth to 4 GiB": attempt(outOfMemory, just(grow(65_535))),
		"growth by -1":    attempt(outOfMemory, just(grow(-1))),
		"endless fills":   attempt(outOfFuel, just(grow(256), forever(fill(0, 16*mib)))),
		"endless copies":  attempt(outOfFuel, just(grow(256), forever(code{}.I32(1).I32(8*mib).I32(8*mib).Op(w.MemoryCopy, 0, 0)))),
		// Fuel cannot see a cache miss, so this is the slowest way to use it up: minutes, at the default.
		"loads that miss the cache": func(d *desk) {
			g := newGuest(d, false)
			size := int32(g.scale(16, 128) * mib)
			next := local(0).Op(w.I32Load8U, 0, 0).Op(w.LocalGet, 0).Op(w.I32Add).I32(1_664_525).Op(w.I32Mul).I32(12_345).Op(w.I32Add)
			g.beside(join(grow(size/w.PageSize), code{}.I32(0).I32(0).I32(size).Op(w.MemoryFill, 0), forever(next.I32(size-1).Op(w.I32And).Op(w.LocalSet, 0))))
			d.contains(outOfFuel, g.save(), "--fuel", strconv.Itoa(g.scale(2e7, 5e8)))
		},
		"endless ref.func": attempt(outOfFuel, func(g *guest) code {
			g.Elements = []w.Element{{Mode: w.Declarative, Type: w.FuncRef, Funcs: []uint32{g.NumFuncs()}}}
			return g.function(forever(code{}.Op(w.RefFunc, g.NumFuncs()).Op(w.Drop)))
		}),
		"load past the end":       attempt("guest: .*out of bounds", just(code{}.I32(-1).Op(w.I64Load, 0, 1<<32-1).Op(w.Drop))),
		"division by zero":        attempt("guest: .*divide by zero", just(local(0).I32(0).Op(w.I32RemS).Op(w.Drop))),
		"scribbling, then a trap": attempt("guest: .*unreachable", just(grow(3), fill(0, 4*w.PageSize).Op(w.Unreachable))),
		"leaving state behind": func(d *desk) {
			g := newGuest(d, false)
			g.HasDataCount, g.Data = true, []w.Data{{Mode: w.Passive, Bytes: []byte("kept")}}
			flag := g.AddGlobal(w.Global{Type: w.I32, Mutable: true, Init: code{}.I32(0)})
			trapIf := code{}.Open(w.If).Op(w.Unreachable).Op(w.End)
			g.eval(entry("bad"), code{}.I32(1).Op(w.GlobalSet, flag).Op(w.DataDrop, 0), grow(1), fill(w.PageSize, 8).Op(w.Unreachable))
			g.eval(entry("healthy"),
				code{}.Op(w.GlobalGet, flag), trapIf, code{}.I32(scratch).I32(0).I32(4).Op(w.MemoryInit, 0, 0),
				grow(1).I32(w.PageSize).Op(w.I32Load, 0, 0), trapIf, g.say("hello"))
			d.contains("guest: .*unreachable", g.save())
		},
	}
}

func badSystemCalls() map[string]hazard {
	return map[string]hazard{
		"printing without end": attempt(outOfFuel, func(g *guest) code {
			return forever(g.call("fd_write", 1, g.place("\x00\x00\x00\x00\x00\x80\x00\x00"), 1, scratch))
		}),
		"a million empty vectors": attempt(outOfFuel, func(g *guest) code {
			return join(grow(129), forever(g.call("fd_write", 2, w.PageSize, 1<<20, scratch)))
		}),
		"random bytes without end": attempt(outOfFuel, func(g *guest) code { return forever(g.call("random_get", 0, w.PageSize)) }),
		"sleeping for centuries": attempt(outOfFuel, func(g *guest) code {
			subscription := strings.Repeat("\x00", 24) + strings.Repeat("\xff", 8) + strings.Repeat("\x00", 16)
			return forever(g.call("poll_oneoff", g.place(subscription), scratch, 1, 0))
		}),
		"watching the clock":     attempt(outOfFuel, func(g *guest) code { return forever(g.call("clock_time_get", 0, 0, scratch)) }),
		"four billion timers":    attempt(outOfFuel, func(g *guest) code { return g.call("poll_oneoff", 0, 0, -1, 0) }),
		"a pointer that wraps":   attempt(outOfBounds, func(g *guest) code { return g.call("random_get", -4, 8) }),
		"exiting with a success": attempt("guest: .*exited with status 0", func(g *guest) code { return join(g.say("hello"), g.call("proc_exit", 0)) }),
		"opening a file": attempt("guest: .*exited with status 8$", func(g *guest) code {
			return g.call("proc_exit", g.value("path_open", 3, 0, g.place("pack.wasm"), len("pack.wasm"), 0, 2, 0, 0, scratch))
		}),
	}
}

func badPlugins() map[string]hazard {
	const outsideBlocks = "guest: .*outside its live"
	return map[string]hazard{
		"overwriting a block's size": pluginAttempt(outsideBlocks, func(g *guest) code {
			return join(g.call("store_u64", g.block("x").I64(8).Op(w.I64Sub), 0), g.call("length", g.block("y")))
		}),
		"use after free": pluginAttempt(outsideBlocks, func(g *guest) code {
			return join(g.call("free", g.block("x")), g.call("load_u8", local(handle)))
		}),
		"tiny blocks without end": pluginAttempt("memory: .*live Extism memory blocks|"+outOfFuel, func(g *guest) code { return forever(g.call("alloc", 1)) }),
		"freeing behind 40,000 blocks": pluginAttempt(outOfFuel, func(g *guest) code {
			return join(repeat(40_000, g.call("alloc", 1)), forever(g.call("free", g.value("alloc", 2))))
		}),
		"allocating and freeing": pluginAttempt(outOfFuel, func(g *guest) code { return forever(g.call("free", g.value("alloc", 8))) }),
		"reading byte by byte": pluginAttempt(outOfFuel, func(g *guest) code {
			return join(g.block("x").Op(w.Drop), forever(g.call("load_u8", local(handle)), g.call("length", local(handle))))
		}),
		"a block of 1 TiB": pluginAttempt(outOfMemory, func(g *guest) code { return g.call("alloc", 1<<40) }),
		"the limit in both memories": pluginAttempt(outOfMemory, func(g *guest) code {
			most := g.scale(24, 200) * mib
			return join(grow(int32(most/w.PageSize)), g.call("alloc", most))
		}),
		"a huge variable": pluginAttempt("quota: .*variables", func(g *guest) code { return g.call("var_set", g.block("k"), g.value("alloc", 2*mib)) }),
		"an HTTP request": pluginAttempt("denied: .*http_request", func(g *guest) code { return g.call("http_request", g.block("{}"), 0) }),
		"a false handle":  pluginAttempt("guest: .*not a live", func(g *guest) code { return g.call("check", 12_345_678) }),
		"logging without end": pluginAttempt(outOfFuel, func(g *guest) code {
			return forever(g.call("log_info", g.value("alloc", 4096)))
		}),
		"a failing result": func(d *desk) {
			g := newGuest(d, true)
			g.run = g.value("input_load_u8", int(idOffset)).I32('b').Op(w.I32Eq).Open(w.If).I32(1).Op(w.Return).Op(w.End)
			d.contains("guest: .*returned 1", g.beside(nil).save())
		},
		"writing to the host's output": func(d *desk) {
			d.environ = append(d.environ, "EXTISM_ENABLE_WASI_OUTPUT=1")
			g := newGuest(d, true)
			vector := code{}.I32(scratch).I64(int64(g.place("LEAK"))|4<<32).Op(w.I64Store, 0, 0)
			g.beside(join(vector, g.call("fd_write", 1, scratch, 1, 0), g.say("hello")))
			if ended := d.expect(0, d.runArgs(g.save(), "--out", "run")...); strings.Contains(ended.output(), "LEAK") {
				d.Errorf("the plugin wrote to the host's output:\n%s", ended.output())
			}
			d.matches(d.expect(0, "show", "run", "bad").stdout, "LEAK")
		},
	}
}

// crowds are many attempts at once that each go to a limit.
func crowds() map[string]hazard {
	crowd := func(want string, bad func(*guest) code) hazard {
		return func(d *desk) {
			g := newGuest(d, false).beside(nil)
			g.manifest.Evals = g.manifest.Evals[1:]
			g.eval(pack.Entry{ID: "crowd", Count: new(d.scale(12, 32))}, bad(g))
			// Attempts share an eighth of the host's memory, so together they may take more than one does.
			d.most = cost{4 * d.most.cpu, 2 * d.most.memory}
			d.contains(want, g.save(), "--concurrency", "256")
		}
	}
	spin := repeat(10_000_000).Op(w.Unreachable)
	return map[string]hazard{
		"all of their memory": crowd("guest: .*unreachable", func(g *guest) code {
			size := int32(g.scale(16, 250) * mib)
			return join(grow(size/w.PageSize), fill(w.PageSize, size), spin)
		}),
		"all of their stack": crowd(outOfStack, func(g *guest) code { return g.function(code{}.Op(w.Call, g.NumFuncs())) }),
		"the largest replies": crowd("guest: .*unreachable", func(g *guest) code {
			g.asset("large.txt", strings.Repeat("x", g.scale(3, 60)*mib))
			return join(g.ask("asset", `{"op":"read","path":"large.txt"}`), spin)
		}),
		"the largest records": crowd("quota: .*record-bytes", func(g *guest) code {
			return forever(g.say(strings.Repeat("x", g.scale(1, 4)*mib/4)))
		}),
	}
}
