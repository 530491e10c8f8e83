package promises

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

// lowered limits keep the corpus quick.
var lowered = strings.Fields("--fuel 2e8 --memory 32MiB --limit init-fuel=2e8 --limit stack=4MiB " +
	"--limit host-calls=2000 --limit message-bytes=4MiB --limit record-bytes=4MiB")

// The most that one command may take.
var (
	mostLowered = cost{10 * time.Second, 400 * mib}
	mostAtFull  = cost{30 * time.Second, 4096 * mib}
)

const mostAfterInterrupt = 1500 * time.Millisecond

// hazard sets something bad up, puts the binary to it, and checks how that ends.
type hazard func(*desk)

func corpus() map[string]map[string]hazard {
	return map[string]map[string]hazard{
		"code": badCode(), "wasi": badSystemCalls(), "extism": badPlugins(), "calls": badCalls(), "matchers": costlyMatchers(),
		"data": costlyData(), "maps": badSourceMaps(), "modules": badModules(), "packs": badPacks(), "crowds": crowds(),
		"javascript": badScripts(), "projects": badProjects(), "runs": badRunFolders(),
	}
}

func TestHostileInput(t *testing.T) { runCorpus(t, false) }

func TestLiveHostileInputAtDefaultLimits(t *testing.T) {
	testenv.Live(t)
	runCorpus(t, true)
}

func runCorpus(t *testing.T, full bool) {
	groups := corpus()
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		for _, name := range slices.Sorted(maps.Keys(groups[group])) {
			t.Run(group+"/"+name, func(t *testing.T) {
				d := newDesk(t)
				if d.most, d.full = mostLowered, full; full {
					d.most = mostAtFull
				}
				groups[group][name](d)
			})
		}
	}
}

func (d *desk) runArgs(source string, more ...string) []string {
	args := []string{"run", source, "--agent", "echo"}
	if !d.full {
		args = append(args, lowered...)
	}
	return append(args, more...)
}

// endure is expect for a command that meets a hazard. If that keeps it busy, it must also yield to Ctrl-C.
func (d *desk) endure(exit int, args ...string) ending {
	d.Helper()
	ended := d.expect(exit, args...)
	if d.full && ended.cpu > 2*mostAfterInterrupt {
		if out := slices.Index(args, "--out"); out >= 0 {
			args = slices.Delete(slices.Clone(args), out, out+2)
		}
		d.yields(func(now cost) bool { return now.cpu > mostAfterInterrupt/2 }, args...)
	}
	return ended
}

func (d *desk) yields(due func(cost) bool, args ...string) ending {
	d.Helper()
	ended := d.interrupted(due, args...)
	if after := ended.cpu - ended.cpuAtInterrupt; ended.cpuAtInterrupt > 0 && after > mostAfterInterrupt {
		d.Errorf("%s went on for %v of CPU after Ctrl-C", args[0], after)
	}
	return ended
}

func (d *desk) matches(text, pattern string) {
	d.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		d.Errorf("want %s in:\n%.2000s", pattern, text)
	}
}

// refuses checks that a command ends in an error of reasonable length.
func (d *desk) refuses(pattern string, args ...string) {
	d.Helper()
	ended := d.endure(exitErrored, args...)
	if d.matches(ended.stderr, "error: (?s:.*)(?:"+pattern+")"); len(ended.stderr) > 32<<10 {
		d.Errorf("the error has %d bytes", len(ended.stderr))
	}
}

// contains runs a source whose last eval is "healthy". The others must match want, which is
// "code: message" or an outcome. The healthy one runs as it does alone, and the run replays.
func (d *desk) contains(want, source string, flags ...string) {
	d.Helper()
	exit := exitErrored
	if known, isOutcome := map[string]int{"passed": 0, "failed": exitFailed}[want]; isOutcome {
		exit = known
	}
	// One at a time, the healthy eval inherits the bad one's instance.
	ended := d.endure(exit, d.runArgs(source, append([]string{"--out", "both", "--concurrency", "1"}, flags...)...)...)
	results := d.results("both")
	bad, healthy := results[:len(results)-1], results[len(results)-1]
	for _, result := range bad {
		got := string(result.Outcome)
		if result.Error != nil {
			got = string(result.Error.Code) + ": " + result.Error.Message
		}
		d.matches(got, "^(?:"+want+")")
	}
	d.expect(0, d.runArgs(source, append([]string{"healthy", "--out", "alone"}, flags...)...)...)
	if alone := d.results("alone")[0]; len(bad) == 0 || healthy.Outcome != record.Passed || healthy.Fuel != alone.Fuel {
		d.Errorf("beside %d bad evals, the healthy one is %+v, and alone %+v", len(bad), healthy, alone)
	}
	// At full size, only a cheap run is replayed.
	if !d.full || ended.cpu < mostAfterInterrupt {
		d.expect(0, "replay", "both")
	}
}

// beside adds a bad eval and a healthy one.
func (g *guest) beside(bad code) *guest {
	g.eval(entry("bad"), bad)
	g.eval(entry("healthy"), g.say("hello"), g.match(`"hello"`, `{"kind":"includes","expected":"ell"}`))
	return g
}

func attempt(want string, bad func(*guest) code) hazard {
	return func(d *desk) {
		g := newGuest(d, false)
		d.contains(want, g.beside(bad(g)).save())
	}
}

func pluginAttempt(want string, bad func(*guest) code) hazard {
	return func(d *desk) {
		g := newGuest(d, true)
		d.contains(want, g.beside(bad(g)).save())
	}
}

// atFull is for a hazard whose limit cannot be lowered.
func atFull(costly hazard) hazard {
	return func(d *desk) {
		if !d.full {
			d.Skip("slow; `make test-live` runs it")
		}
		costly(d)
	}
}

// refused is for a pack that must not run at all.
func refused(pattern string, spoil func(*guest)) hazard {
	return refusedFile(pattern, func(g *guest) string {
		spoil(g)
		return string(g.pack().Bytes)
	})
}

func refusedFile(pattern string, file func(*guest) string) hazard {
	return func(d *desk) {
		d.refuses(pattern, d.runArgs(d.write("pack.wasm", file(newGuest(d, false).beside(nil))))...)
	}
}
