package promises

import (
	"crypto/ed25519"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/wasmeval/wasmeval/engine/meter"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

var makeFixtures = flag.Bool("make-fixtures", false, "make the fixtures that the current formats lack")

const (
	fixtures = "testdata/formats"
	fuelFile = "fuel.txt"
	// verdicts is what every fixture says, in plan order.
	verdicts = "asset/0000 passed, asset/0001 passed, broken errored, judged passed, missed failed, sandboxed passed, unwanted skipped"
)

func packFixture(format int) string { return fmt.Sprintf("pack-%d.wasm", format) }

func runFixture(format int) string { return fmt.Sprintf("run-%d", format) }

// fixtureKey signs nothing else.
func fixtureKey() ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed([]byte("a key for test fixtures, not you"))
}

func withFixtures(t *testing.T) *desk {
	d := newDesk(t)
	d.check(os.CopyFS(d.dir, os.DirFS(fixtures)))
	return d
}

func (d *desk) verdictsOf(run string) string {
	var list []string
	for _, result := range d.results(run) {
		list = append(list, result.ID+" "+string(result.Outcome))
	}
	return strings.Join(list, ", ")
}

func TestMakeFixtures(t *testing.T) {
	if !*makeFixtures {
		t.Skip("only with -make-fixtures")
	}
	testenv.Need(t, "bwrap")
	d := newDesk(t)
	keep := func(name string, save func(to string) error) {
		if _, err := os.Stat(filepath.Join(fixtures, name)); err != nil {
			d.check(os.MkdirAll(fixtures, 0o777))
			d.check(save(filepath.Join(fixtures, name)))
		}
	}
	signed, err := fixtureGuest(d).pack().Sign(fixtureKey())
	d.check(err)
	keep(packFixture(pack.Format), func(to string) error { return os.WriteFile(to, signed.Bytes, 0o666) })

	d.serveModel(http.StatusOK, "It greets.")
	d.expect(exitErrored, "run", d.write("pack.wasm", string(signed.Bytes)), "--agent", "echo", "--judge", "openai:judge", "--allow", "sandbox", "--out", "run")
	d.check(os.Remove(d.path("run/.lock")))
	keep(runFixture(store.Format), func(to string) error { return os.CopyFS(to, os.DirFS(d.path("run"))) })
	keep(fuelFile, func(to string) error { return os.WriteFile(to, []byte(withFixtures(t).fuelLine()), 0o666) })
}

// fixtureGuest is made by hand, so that the fixtures hold nobody else's code.
func fixtureGuest(d *desk) *guest {
	g := newGuest(d, false)
	g.manifest = pack.Manifest{Name: "fixture", Version: "1.0.0", Description: "Calls each host function", Limits: limits.Limits{limits.Sends: 10}}
	g.asset("rows.csv", "word\nhello\nworld\n")
	g.asset("workspace/seed.txt", "seed\n")
	hello := g.say("hello")
	g.eval(pack.Entry{ID: "asset", Count: new(2), Tags: []string{"data"}},
		g.ask("asset", `{"op":"rows","path":"rows.csv","index":0,"limit":2}`), g.ask("asset", `{"op":"read","path":"rows.csv"}`), hello,
		g.match(`"kitten"`, `{"kind":"similarity","expected":"mitten"}`), g.match(`"hello"`, `{"kind":"matches","expected":{"$regex":"^h.l+o$"}}`),
		g.match(`{"n":1}`, `{"kind":"jsonSchema","schema":{"required":["n"]}}`))
	g.eval(entry("broken"), repeat(1000, fill(scratch, 100)), grow(1), g.ask("log", `{"text":"about to break"}`), g.ask("check", `{"op":"error","message":"broken"}`))
	g.eval(pack.Entry{ID: "judged", Needs: []string{pack.NeedsJudge}}, hello, g.ask("judge", `{"method":"closedQA","reference":"Is it a greeting?","severity":"gate"}`))
	g.eval(pack.Entry{ID: "missed", Description: "Fails"}, g.ask("send", `{"op":"send","text":"hello"}`), g.ask("wait", `{}`),
		g.ask("check", `{"op":"scope","assertion":"messageIncludes","pattern":"goodbye"}`))
	g.eval(pack.Entry{ID: "sandboxed", Needs: []string{string(limits.AllowSandbox)}}, hello,
		g.ask("sandbox", `{"op":"shell","script":"echo grown >> seed.txt","wait":true}`),
		g.match(`{"$file":"seed.txt"}`, `{"kind":"equals","expected":"seed\ngrown\n"}`), g.ask("check", `{"op":"scope","assertion":"fileChanged","name":"seed.txt"}`))
	g.eval(entry("unwanted"), g.ask("check", `{"op":"skip","reason":"not today"}`))
	return g
}

func TestPacksOfEveryFormatOpen(t *testing.T) {
	for format := 1; format <= pack.Format; format++ {
		d, source := withFixtures(t), packFixture(format)
		key := pack.FormatKey(fixtureKey().Public().(ed25519.PublicKey))
		d.matches(d.expect(0, "inspect", source).stdout, fmt.Sprintf(`(?s)fixture 1\.0\.0.*format %d.*%s.*rows\.csv`, format, key))
		d.expect(0, "verify", source, "--key", key)
		d.expect(exitFailed, "run", source, "asset", "missed", "--agent", "echo", "--key", key, "--out", "run")
		d.matches(d.verdictsOf("run"), "^asset/0000 passed, asset/0001 passed, missed failed$")
	}
}

func TestRunsOfEveryFormatOpen(t *testing.T) {
	for format := 1; format <= store.Format; format++ {
		d, run := withFixtures(t), runFixture(format)
		d.matches(d.verdictsOf(run), "^"+verdicts+"$")
		d.matches(d.expect(0, "show", run).stdout, "4 passed")
		d.matches(d.expect(0, "show", run, "judged").stdout, "It greets")
		d.matches(d.expect(0, "show", run, "sandboxed").stdout, `\+grown`)
		d.matches(d.expect(0, "report", "junit", run).stdout, `tests="7"`)
		d.expect(0, "view", run, "--out", "run.html")
		d.matches(d.read("run.html"), "^<!doctype html>")
		d.matches(d.expect(0, "replay", run).stdout, "7 of 7 attempts reproduced")
		d.rescore(run)
		d.matches(d.verdictsOf("rescored"), "^"+verdicts+"$")

		decoder, err := zstd.NewReader(nil)
		d.check(err)
		lines, err := decoder.DecodeAll([]byte(d.read(run+"/journal.jsonl.zst")), nil)
		d.check(err)
		for _, folder := range []string{"/tmp/", "/home/", "/root/", "/Users/", "127.0.0.1"} {
			if strings.Contains(string(lines)+d.read(run+"/run.json"), folder) {
				t.Errorf("%s mentions %s", run, folder)
			}
		}
	}
}

// rescore needs no judge and no sandbox, as the run has their answers.
func (d *desk) rescore(run string) {
	d.expect(exitErrored, "rescore", run, run+"/pack.wasm", "--out", "rescored")
}

// fuelLine is what today's meter and host charge for the first run folder's attempts.
func (d *desk) fuelLine() string {
	d.rescore(runFixture(1))
	line := fmt.Sprintf("meter %d:", meter.Version)
	for _, result := range d.results("rescored") {
		line += fmt.Sprintf(" %d", result.Fuel)
	}
	return line + "\n"
}

// A replay compares fuel only under the meter that made the run, so each later version needs its own figures.
func TestFuelChangesOnlyWithTheMetersVersion(t *testing.T) {
	d := withFixtures(t)
	line, known := d.fuelLine(), d.read(fuelFile)
	if !strings.Contains(known, fmt.Sprintf("meter %d:", meter.Version)) {
		t.Errorf("add this line to %s/%s:\n%s", fixtures, fuelFile, line)
	} else if !strings.Contains(known, line) {
		t.Errorf("fuel has changed, so raise meter.Version. It was\n%sand is now\n%s", known, line)
	}
}
