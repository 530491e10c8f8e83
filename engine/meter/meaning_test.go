package meter

import (
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"math"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	w "github.com/wasmeval/wasmeval/engine/wasmbin"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

// outcome runs a generated module and describes all that can be seen of it.
func outcome(in *instance) string {
	results, err := in.call("main")
	memory, _ := in.Memory().Read(0, in.Memory().Size())
	return fmt.Sprintf("%x %q, memory %d %x", results, trap(err), len(memory), crc32.ChecksumIEEE(memory))
}

// checkSeed returns the outcome and fuel of a generated module, and whether it trapped.
func checkSeed(t *testing.T, seed uint64) (summary string, trapped bool) {
	module := generate(seed, false)
	plain := startPlain(t, interpreter, generate(seed, true))
	defer plain.close()
	want := outcome(plain)
	trapped = !strings.Contains(want, `""`)

	var fuel []int64
	for i, e := range []engine{compiler, interpreter} {
		in := startMetered(t, e, module)
		in.slice = int64(100 + 5000*i)
		if got := outcome(in); got != want {
			t.Errorf("seed %d, engine %d: got %s, want %s", seed, i, got, want)
		}
		if !trapped && in.stack.Get() != defaultStack() {
			t.Errorf("seed %d: the stack was not all given back", seed)
		}
		fuel = append(fuel, in.used)
		in.close()
	}
	if fuel[0] != fuel[1] {
		t.Errorf("seed %d: fuel is %d compiled and %d interpreted", seed, fuel[0], fuel[1])
	}
	if divisions := int64(plain.mustCall(t, "divisions")); fuel[0] < 16*divisions {
		t.Errorf("seed %d: %d fuel does not pay for %d divisions", seed, fuel[0], divisions)
	}
	return fmt.Sprintln(want, fuel[0]), trapped
}

func TestRandomModulesKeepTheirMeaning(t *testing.T) {
	const seeds = 300
	traps := 0
	for seed := range uint64(seeds) {
		if _, trapped := checkSeed(t, seed); trapped {
			traps++
		}
	}
	if traps == 0 || traps > seeds/2 {
		t.Errorf("%d of %d modules trapped, so the generator covers too little", traps, seeds)
	}
}

// TestResultsAndFuelArePinned fails on a CPU that differs, and when costs change without a new Version.
func TestResultsAndFuelArePinned(t *testing.T) {
	digest := sha256.New()
	for seed := range uint64(40) {
		summary, _ := checkSeed(t, seed)
		digest.Write([]byte(summary))
	}
	if got, want := fmt.Sprintf("version %d: %.8x", Version, digest.Sum(nil)), "version 3: 37f4ef02abfb172d"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// TestRemainderUnderRegisterPressure has code that wazero 1.12 gets wrong on arm64 unless it is metered.
func TestRemainderUnderRegisterPressure(t *testing.T) {
	const others = 40
	minus := func(n int64) uint64 { return uint64(-n) }
	for _, c := range []struct {
		op         w.Opcode
		a, b, want uint64
	}{
		{w.I32RemU, 56, 10, 6}, {w.I32RemS, 1<<32 - 56, 10, 1<<32 - 6}, {w.I32RemS, 1 << 31, 1<<32 - 1, 0},
		{w.I32RemU, 1<<32 - 2, 1<<32 - 1, 1<<32 - 2},
		{w.I64RemU, 56, 10, 6}, {w.I64RemS, minus(56), 10, minus(6)}, {w.I64RemS, 1 << 63, minus(1), 0},
	} {
		// The remainder is needed last, so it is the first value to lose its register.
		fill := repeat(others, func(c code, i uint32) code { return c.I32(0).Op(w.I32Load, 2, 4*i).Op(w.LocalSet, 2+i) })
		use := repeat(others, func(c code, i uint32) code { return c.I32(0).Op(w.LocalGet, 2+i).Op(w.I32Store, 2, 4*i) })
		module := withMain(*c.op.Signature(), slices.Repeat(types(i32), others), slices.Concat(fill, forward(2).Op(c.op), use)).Encode()
		run := func(in *instance) uint64 {
			if c.op < w.I64Add {
				return uint64(uint32(in.mustCall(t, "main", c.a, c.b)))
			}
			return in.mustCall(t, "main", c.a, c.b)
		}
		if plain := run(startPlain(t, compiler, module)); plain != c.want {
			t.Logf("unmetered, opcode %#x of %#x and %#x gives %#x, not %#x", c.op, c.a, c.b, plain, c.want)
		}
		if got := run(startMetered(t, compiler, module)); got != c.want {
			t.Errorf("opcode %#x of %#x and %#x gave %#x, want %#x", c.op, c.a, c.b, got, c.want)
		}
	}
}

func TestNaNBits(t *testing.T) {
	const payload = 0xfff4_0000_dead_beef
	nan, bits := code{}.F64(0).F64(0).Op(w.F64Div), code{}.Op(w.I64ReinterpretF64)
	given := code{}.I64(payload - 1<<64).Op(w.F64ReinterpretI64)
	const copysign, f64x2Div = 0xa6, 0xfdf3
	for name, c := range map[string]struct {
		body []code
		want uint64
	}{
		"reinterpreted": {[]code{nan, bits}, canonicalNaN64},
		"stored":        {[]code{code{}.I32(0), nan, code{}.Op(w.F64Store, 3, 0).I32(0).Op(w.I64Load, 3, 0)}, canonicalNaN64},
		"as a sign":     {[]code{code{}.F64(1), nan, code{}.Op(copysign), bits}, math.Float64bits(1)},
		"chained":       {[]code{nan, given, code{}.Op(w.F64Add), bits}, canonicalNaN64},
		"from a block":  {[]code{code{}.Open(w.Block, w.F64), nan, code{}.Op(w.Br, 0).Op(w.End), bits}, canonicalNaN64},
		"in a vector":   {[]code{code{}.V128(0, 0).V128(0, 0).Op(f64x2Div).Op(w.I64x2ExtractLane, 1)}, canonicalNaN64},
		"only moved":    {[]code{code{}.I32(0), given, code{}.Op(w.F64Store, 3, 0).I32(0).Op(w.F64Load, 3, 0), bits}, payload},
	} {
		module := withMain(signature{Results: types(i64)}, nil, slices.Concat(c.body...)).Encode()
		for _, e := range []engine{compiler, interpreter} {
			if got := startMetered(t, e, module).mustCall(t, "main"); got != c.want {
				t.Errorf("%s: got %#x, want %#x", name, got, c.want)
			}
		}
	}
}

func TestOnArm64(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH == "arm64" {
		t.Skip("emulation is for Linux on other CPUs")
	}
	command := exec.Command("go", "test", "-vet=off", "-exec", testenv.Need(t, "qemu-aarch64"), "-run", "Pinned|Remainder|NaNBits|StackLimit")
	command.Env = append(command.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}
