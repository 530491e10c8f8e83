package meter

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	quickjs "github.com/aperturerobotics/go-quickjs-wasi-reactor"

	"github.com/wasmeval/wasmeval/engine/wasmbin"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

//go:embed testdata/guest.js
var guestScript string

// guestCall calls a real guest's work or recurse function.
type guestCall func(function string, argument uint64) uint32

var realGuests = []struct {
	name   string
	build  func(testing.TB) []byte
	start  func(testing.TB, *instance) guestCall
	frames uint64
}{
	{"quickjs", buildQuickJS, startQuickJS, 1_000},
	{"go", buildGo, startReactor, 50_000},
	{"rust", buildRust, startReactor, 50_000},
}

func buildWith(t testing.TB, environ []string, program string, args ...string) []byte {
	output := filepath.Join(t.TempDir(), "guest.wasm")
	source := len(args) - 1
	command := exec.Command(program, append(args[:source:source], "-o", output, args[source])...)
	command.Env = append(os.Environ(), environ...)
	if text, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	module, err := os.ReadFile(output)
	must(t, err)
	return module
}

func buildGo(t testing.TB) []byte {
	return buildWith(t, []string{"GOOS=wasip1", "GOARCH=wasm"}, "go", "build", "-buildmode=c-shared", "./testdata/goguest")
}

func buildRust(t testing.TB) []byte {
	const target = "wasm32-unknown-unknown"
	rustc := testenv.Need(t, "rustc")
	libraries, _ := exec.Command(rustc, "--print=target-libdir", "--target="+target).Output()
	if _, err := os.Stat(strings.TrimSpace(string(libraries))); err != nil {
		testenv.Missing(t, "Rust's "+target+" target")
	}
	return buildWith(t, nil, rustc, "-O", "--edition=2021", "--crate-type=cdylib", "--target="+target, "testdata/guest.rs")
}

// buildQuickJS adds a function that moves the shadow stack, which is too small as shipped.
func buildQuickJS(t testing.TB) []byte {
	m, err := wasmbin.Decode(quickjs.QuickJSWASM)
	must(t, err)
	move := m.AddFunc(signature{Params: types(i32)}, nil, forward(1).Op(wasmbin.GlobalSet, 0))
	m.Exports = append(m.Exports, wasmbin.Export{Name: "move_stack", Index: move})
	return m.Encode()
}

func startReactor(t testing.TB, in *instance) guestCall {
	if in.ExportedFunction("_initialize") != nil {
		in.mustCall(t, "_initialize")
	}
	return func(function string, argument uint64) uint32 { return uint32(in.mustCall(t, function, argument)) }
}

func startQuickJS(t testing.TB, in *instance) guestCall {
	const stackSize = 1 << 20
	in.mustCall(t, "_initialize")
	in.mustCall(t, "move_stack", in.mustCall(t, "malloc", stackSize)+stackSize)
	in.mustCall(t, "qjs_init")
	context, text := in.mustCall(t, "qjs_get_context"), in.mustCall(t, "malloc", 4096)
	eval := func(source string) uint32 {
		in.Memory().WriteString(uint32(text), source+"\x00")
		value := in.mustCall(t, "JS_Eval", context, text, uint64(len(source)), text+uint64(len(source)), 0)
		if tag := int32(value >> 32); tag != 0 {
			t.Fatalf("%.20s gave a value with tag %d, not an integer", source, tag)
		}
		return uint32(value)
	}
	eval(guestScript + "0")
	return func(function string, argument uint64) uint32 { return eval(fmt.Sprintf("%s(%d)", function, argument)) }
}

func TestRealGuests(t *testing.T) {
	for _, guest := range realGuests {
		t.Run(guest.name, func(t *testing.T) {
			module := guest.build(t)
			want := guest.start(t, startPlain(t, interpreter, module))("work", 1)
			compiled, interpreted := startMetered(t, compiler, module), startMetered(t, interpreter, module)
			interpreted.slice = 1_000
			call := guest.start(t, compiled)
			if got, also := call("work", 1), guest.start(t, interpreted)("work", 1); got != want || also != want {
				t.Errorf("metered code gave %d and %d, want %d", got, also, want)
			}
			if compiled.used != interpreted.used {
				t.Errorf("fuel is %d compiled and %d interpreted", compiled.used, interpreted.used)
			}
			if got := call("recurse", guest.frames); uint64(got) != guest.frames {
				t.Errorf("recursion gave %d, want %d", got, guest.frames)
			}
			if left := compiled.stack.Get(); left != defaultStack() {
				t.Errorf("%d bytes of stack are left, want all %d", left, defaultStack())
			}
		})
	}
}

// BenchmarkOverhead alternates metered and plain runs and compares the fastest
// of each, so that other load on the machine matters little.
func BenchmarkOverhead(b *testing.B) {
	for _, guest := range realGuests {
		b.Run(guest.name, func(b *testing.B) {
			module := guest.build(b)
			metered := startMetered(b, compiler, module)
			calls := []guestCall{guest.start(b, startPlain(b, compiler, module)), guest.start(b, metered)}
			fastest := []time.Duration{time.Hour, time.Hour}
			var fuel int64
			for b.Loop() {
				for i, call := range calls {
					before, started := metered.used, time.Now()
					call("work", 2)
					if took := time.Since(started); took < fastest[i] {
						fastest[i], fuel = took, max(fuel*int64(1-i), metered.used-before)
					}
				}
			}
			b.ReportMetric(float64(fastest[1])/float64(fastest[0]), "metered/plain")
			b.ReportMetric(float64(fastest[1])/float64(fuel), "ns/fuel")
		})
	}
}

func BenchmarkInstrument(b *testing.B) {
	module := buildGo(b)
	b.SetBytes(int64(len(module)))
	for b.Loop() {
		_, err := Instrument(module)
		must(b, err)
	}
}
