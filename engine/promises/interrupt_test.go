package promises

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestCtrlCEndsWhateverAPackIsDoing(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("CPU time is followed only on Linux")
	}
	long := func(letter string) string { return quote(strings.Repeat(letter, 200_000)) }
	for name, busy := range map[string]func(*guest) code{
		"spinning": just(forever()),
		"initialising": func(g *guest) code {
			g.export("_initialize", signature("", ""), forever())
			return g.say("hello")
		},
		"matching a regex": func(g *guest) code {
			return g.match(long("a"), `{"kind":"matches","expected":{"$regex":"(?:[ab]?){1000}[ab]{1000}c"}}`)
		},
		"measuring an edit distance": func(g *guest) code { return g.match(long("a"), `{"kind":"similarity","expected":`+long("b")+`}`) },
		"parsing a data set": func(g *guest) code {
			g.asset("a.yaml", list(1_900_000, "0x1"))
			return g.ask("asset", `{"op":"count","path":"a.yaml"}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuest(newDesk(t), false)
			g.most.cpu = 10 * time.Second
			due := func(now cost) bool { return now.cpu > 300*time.Millisecond }
			if ended := g.yields(due, "run", g.beside(busy(g)).save(), "--agent", "echo", "--fuel", "1e13"); ended.exit != exitInterrupted {
				t.Errorf("exit code %d\n%s", ended.exit, ended.output())
			}
		})
	}
}

func TestCtrlCWhileCompilingLeavesTheCacheSound(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("CPU time is followed only on Linux")
	}
	g := newGuest(newDesk(t), false)
	cache := g.useEmptyCache()
	for range 4 {
		g.function(slowToCompile())
	}
	args := []string{"run", g.beside(g.say("hello")).save(), "--agent", "echo"}
	compiling := func(cost) bool {
		drafts, _ := filepath.Glob(filepath.Join(cache, "vm", "*", "wazero"))
		return len(drafts) > 0
	}
	if ended := g.yields(compiling, args...); ended.exit != exitInterrupted {
		t.Errorf("exit code %d\n%s", ended.exit, ended.output())
	}
	if entries, _ := filepath.Glob(filepath.Join(cache, "vm", "code-*")); len(entries) > 0 {
		t.Errorf("the compiler went on to write %v", entries)
	}
	g.expect(0, args...)
}
