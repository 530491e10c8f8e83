package promises

import (
	"cmp"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/wasmeval/wasmeval/engine"
	w "github.com/wasmeval/wasmeval/engine/wasmbin"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// interpreterStacks end each language's recursion before the interpreter's 2,000 frames do.
var interpreterStacks = map[string]string{"handmade": "128KiB", "ts": "8MiB", "go": "256KiB", "rust": "256KiB"}

func TestRunsReplayInTheInterpreter(t *testing.T) {
	for language, stack := range interpreterStacks {
		t.Run(language, func(t *testing.T) {
			d := newDesk(t)
			d.recordPortable(language, "--limit", "stack="+stack)
			d.replaysExactly("run", "--interpreter")
		})
	}
}

func TestRunsReplayOnAnotherCPU(t *testing.T) { replayOnAnotherCPU(t, "handmade", "rust") }

// These take long to compile under emulation.
func TestLiveRunsReplayOnAnotherCPU(t *testing.T) {
	testenv.Live(t)
	replayOnAnotherCPU(t, "ts", "go")
}

func replayOnAnotherCPU(t *testing.T, languages ...string) {
	if runtime.GOOS != "linux" {
		t.Skip("qemu-user runs only on Linux")
	}
	arch, emulator := "arm64", "qemu-aarch64"
	if runtime.GOARCH == arch {
		arch, emulator = "amd64", "qemu-x86_64"
	}
	emulated := []string{testenv.Need(t, emulator), filepath.Join(testenv.Root(t), "bin", arch, "wasmeval")}
	build := exec.Command("go", "build", "-o", emulated[1], "./cmd/wasmeval")
	build.Dir, build.Env = testenv.Root(t), append(os.Environ(), "GOARCH="+arch, "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, language := range languages {
		t.Run(language, func(t *testing.T) {
			d := newDesk(t)
			d.recordPortable(language)
			d.program = emulated
			d.replaysExactly("run")
		})
	}
}

// recordPortable runs evals that would show a difference between CPUs. Only the endless one may not pass.
func (d *desk) recordPortable(language string, flags ...string) {
	source := "pack.wasm"
	if language == "handmade" {
		portableGuest(d).save()
	} else {
		if language == "rust" {
			testenv.Need(d, "cargo")
		}
		project, err := filepath.Abs(filepath.Join("testdata", "portable", language))
		d.check(err)
		d.expect(0, "build", project, "--out", source)
	}
	d.expect(exitErrored, append([]string{"run", source, "--agent", "echo", "--seed", "7", "--out", "run"}, flags...)...)
	var names []string
	for _, result := range d.results("run") {
		name := cmp.Or(result.Description, result.ID)
		names = append(names, name)
		if name == "endless" && (result.Error == nil || result.Error.Code != fault.Stack) || name != "endless" && result.Outcome != record.Passed {
			d.Errorf("%s %s: %v %+v", name, result.Outcome, result.Error, result.Assertions)
		}
	}
	for _, name := range []string{"nan", "remainders", "deep", "endless"} {
		if !slices.Contains(names, name) {
			d.Errorf("%s is not among %v", name, names)
		}
	}
}

func (d *desk) replaysExactly(run string, flags ...string) {
	d.Helper()
	var replayed engine.Replayed
	d.check(wire.Unmarshal([]byte(d.expect(0, append([]string{"replay", run, "--json"}, flags...)...).stdout), &replayed))
	if attempts := len(d.results(run)); attempts == 0 || replayed.Reproduced != attempts || !replayed.FuelCompared {
		d.Errorf("of %d attempts: %+v", attempts, replayed)
	}
}

// portableGuest traps unless each result has the bits that it should. Its operands come from memory, so nothing is folded.
func portableGuest(d *desk) *guest {
	const f64Sqrt, f64Min, f32Demote, f64x2Div w.Opcode = 0x9f, 0xa4, 0xb6, 0xfdf3
	const quiet64, quiet32 = 0x7ff8 << 48, 0x7fc0 << 16
	g := newGuest(d, false)
	long := func(value int64) code {
		return code{}.I32(scratch).I64(value).Op(w.I64Store, 0, 0).I32(scratch).Op(w.I64Load, 0, 0)
	}
	short := func(value int64) code { return long(value).Op(w.I32WrapI64) }
	float := func(value float64) code { return long(int64(math.Float64bits(value))).Op(w.F64ReinterpretI64) }
	is := func(want int64, value ...code) code { return trapUnless(join(value...).I64(want).Op(w.I64Eq), 1) }
	isNaN := func(value ...code) code { return is(quiet64, join(value...).Op(w.I64ReinterpretF64)) }
	marked := long(-0x000c_0000_0000_1234).Op(w.F64ReinterpretI64)
	g.eval(entry("nan"),
		isNaN(float(0), float(0).Op(w.F64Div)), isNaN(float(-1).Op(f64Sqrt)), isNaN(float(math.Inf(1)), float(0).Op(w.F64Mul)),
		isNaN(marked, float(1).Op(w.F64Add)), isNaN(float(1), join(marked).Op(f64Min)),
		trapUnless(join(marked).Op(f32Demote).Op(w.I32ReinterpretF32), quiet32),
		is(quiet64, times(2, long(0).Op(w.I64x2Splat)).Op(f64x2Div).Op(w.I64x2ExtractLane, 1)),
		g.say("done"))

	var remainders code
	edges := []int64{math.MinInt64, math.MinInt32, -7, -1, 1, 7, math.MaxInt32, math.MaxInt64}
	for _, a := range edges {
		for _, b := range edges {
			// Adding an operand afterwards shows whether its register was overwritten.
			both := join(long(a).Op(w.LocalTee, handle), long(b).Op(w.LocalTee, counter))
			remainders = join(remainders,
				is(a%b+a, join(both).Op(w.I64RemS), local(handle).Op(w.I64Add)),
				is(int64(uint64(a)%uint64(b))+b, join(both).Op(w.I64RemU), local(counter).Op(w.I64Add)))
			if int32(b) != 0 {
				remainders = join(remainders,
					trapUnless(join(short(a), short(b)).Op(w.I32RemS), int(int32(a)%int32(b))),
					trapUnless(join(short(a), short(b)).Op(w.I32RemU), int(uint32(a)%uint32(b))))
			}
		}
	}
	g.eval(entry("remainders"), remainders, g.say("done"))

	descend := g.AddFunc(signature("i", ""), nil, local(0).Open(w.If).Op(w.LocalGet, 0).I32(1).Op(w.I32Sub).Op(w.Call, g.NumFuncs()).Op(w.End))
	g.eval(entry("deep"), code{}.I32(200).Op(w.Call, descend), g.say("done"))
	g.eval(entry("endless"), code{}.I32(-1).Op(w.Call, descend))
	return g
}
