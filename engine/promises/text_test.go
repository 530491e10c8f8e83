package promises

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/wasmeval/wasmeval/engine/pack"
	w "github.com/wasmeval/wasmeval/engine/wasmbin"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// hostileText starts with MARK, so that a test can tell that it was printed. It has no slash, so it can name a file.
const hostileText = "MARK\x1b[2J\x1b]0;title\a\r\b\x7f\u009b31m\u202egnp\u2066\u2028\u200b<img onerror=x>=cmd|'x'" +
	"\n::error::x\n  ::add-mask::x\n##[group]x ##vso[task.x]\nFORGED"

var ciCommand = regexp.MustCompile(`(?im)^\s*::|##(vso|teamcity)?\[`)

// printsAsText checks that a command shows the hostile text, and that none of it can act.
func (d *desk) printsAsText(exit int, args ...string) {
	d.Helper()
	ended := d.expect(exit, args...)
	text := ended.stdout + "\n" + ended.stderr
	hidden := func(r rune) bool {
		return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) && r != '\n' && r != '\t'
	}
	if !strings.Contains(text, "MARK") || !utf8.ValidString(text) || strings.ContainsFunc(text, hidden) ||
		ciCommand.MatchString(text) || strings.Contains("\n"+text, "\nFORGED") {
		d.Errorf("wasmeval %q printed %q", args, text)
	}
	for line := range strings.Lines(ended.stdout) {
		if args[len(args)-1] == "--json" && !wire.Raw(line).IsValid() {
			d.Errorf("wasmeval %q printed %q, which is not JSON", args, line)
		}
	}
}

// serveModel answers as a judge, whatever is asked.
func (d *desk) serveModel(status int, reasons string) {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "application/json")
		if out.WriteHeader(status); status != http.StatusOK {
			fmt.Fprintf(out, `{"error":{"message":%s}}`, quote(reasons))
			return
		}
		fmt.Fprintf(out, `{"model":"judge","choices":[{"message":{"role":"assistant","content":%s},"finish_reason":"stop"}],`+
			`"usage":{"prompt_tokens":10,"completion_tokens":5}}`, quote(`{"reasons":`+quote(reasons)+`,"choice":"Y"}`))
	}))
	d.Cleanup(server.Close)
	d.environ = append(d.environ, "OPENAI_BASE_URL="+server.URL, "OPENAI_API_KEY=made-up-key")
}

// talkativeGuest has hostile text wherever a pack can put any. It sends the prompt.
func talkativeGuest(d *desk, prompt string) *guest {
	g, text := newGuest(d, false), quote(hostileText)
	g.manifest.Name, g.manifest.Version, g.manifest.Description, g.manifest.Language = hostileText, hostileText, hostileText, hostileText
	g.asset(hostileText, "x")
	labels := `"loc":` + text + `,"group":[` + text + `]`
	bytes := code{}.I32(scratch).I64(int64(g.place("\xff\x00\x9b\n"))|4<<32).Op(w.I64Store, 0, 0)
	for letter, body := range []code{
		join(g.say(prompt), g.ask("check", `{"op":"value","value":`+text+`,"matcher":{"kind":"equals","expected":"x"},`+labels+`}`),
			g.match("1", `{"kind":"own","score":0,"name":`+text+`,"detail":`+text+`}`),
			g.ask("judge", `{"method":"closedQA","reference":`+text+`,`+labels+`}`)),
		join(g.ask("log", `{"text":`+text+`}`), bytes, g.call("fd_write", 1, scratch, 1, 0), g.ask("check", `{"op":"error","message":`+text+`,"stack":`+text+`}`)),
		g.ask("check", `{"op":"skip","reason":`+text+`}`),
		g.ask("send", `{"op":"send","wait":true,"files":[`+text+`]}`),
	} {
		id := string(rune('a'+letter)) + "/" + hostileText
		g.eval(pack.Entry{ID: id, Description: hostileText, Tags: []string{hostileText}, Loc: hostileText, Metadata: wire.Raw(text)}, body)
	}
	return g
}

func TestHostileTextInAPackStaysText(t *testing.T) {
	d := newDesk(t)
	d.serveModel(http.StatusOK, hostileText)
	d.write("edited.wasm", string(talkativeGuest(d, "again "+hostileText).pack().Bytes))
	talkativeGuest(d, hostileText).save()
	const run = "run pack.wasm --agent echo --judge openai:judge "
	for _, step := range []struct {
		exit    int
		command string
	}{
		{0, "list pack.wasm"}, {0, "list pack.wasm --json"}, {0, "inspect pack.wasm"}, {0, "inspect pack.wasm --json"},
		{exitErrored, "list pack.wasm --tag x"},
		{0, run + "--dry"}, {0, run + "--dry --json"},
		{exitErrored, run + "--out run"}, {exitErrored, run + "--verbose --runs 2"}, {exitErrored, run + "--quiet"}, {exitErrored, run + "--json"},
		{0, "show run"}, {0, "show run --json"}, {0, "show run a"}, {0, "show run b"}, {0, "show run c"}, {0, "show run d"}, {0, "show run a --json"},
		{exitErrored, "show run nothing"}, {0, "report console run"}, {exitErrored, "resume run --errored"},
		{exitErrored, "rescore run edited.wasm --out rescored"},
		{exitErrored, run + "--shard 1/2 --out one --limit host-calls=1"}, {exitErrored, run + "--shard 2/2 --out two --limit host-calls=1"},
		{exitErrored, "merge one two --verbose"},
	} {
		d.printsAsText(step.exit, strings.Fields(step.command)...)
	}

	// A stranger's run, whose header and verdicts are not what they were.
	d.edit("run/run.json", `"echo"`, quote(hostileText))
	d.edit("run/run.json", `"seed": "0"`, `"experiment": `+quote(hostileText)+`, "project": `+quote(hostileText)+`, "seed": "0"`)
	d.printsAsText(exitFailed, "replay", "run")
	d.printsAsText(exitFailed, "replay", "run", "--json")
	d.printsAsText(0, "trust", "--show", "run")
	d.printsAsText(0, "show", "run")
	d.printsAsText(0, "compare", "run", "rescored", "--agent-a", hostileText)
	d.write(journal, d.compressed(forgedRecord(`"outcome":`+quote(hostileText))))
	d.write("run/status.json", `{"state":"stopped","reason":`+quote(hostileText)+`}`)
	d.printsAsText(exitErrored, "show", "run")
	d.printsAsText(exitFailed, "replay", "run")
}

func TestHostileTextInARefusalStaysText(t *testing.T) {
	for name, spoil := range map[string]func(*guest){
		"import":     importing(hostileText, hostileText),
		"repeated":   func(g *guest) { g.listing = `{"evals":` + list(2, `{"id":`+quote(hostileText)+`}`) + `}` },
		"unknown":    func(g *guest) { g.listing = `{` + quote(hostileText) + `:1}` },
		"need":       func(g *guest) { g.eval(pack.Entry{ID: hostileText, Needs: []string{"sandbox"}}) },
		"judge":      func(g *guest) { g.eval(pack.Entry{ID: hostileText, Needs: []string{"judge"}, Judge: hostileText}) },
		"exception":  initialising(`{"op":"error","message":`+quote(hostileText)+`,"stack":`+quote("\n"+hostileText)+`}`, "check"),
		"last words": initialising(`{"text":`+quote(hostileText)+`}`, "log"),
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuest(newDesk(t), false).beside(nil)
			spoil(g)
			g.printsAsText(exitErrored, "run", g.save(), "--agent", "echo")
		})
	}
}

func initialising(request, function string) func(*guest) {
	return func(g *guest) { g.export("_initialize", w.FuncType{}, g.ask(function, request).Op(w.Unreachable)) }
}

func TestHostileTextFromAModelStaysText(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusUnauthorized} {
		d := newDesk(t)
		d.serveModel(status, hostileText)
		d.printsAsText(exitErrored, "run", newGuest(d, false).beside(nil).save(), "--agent", "openai:m")
		d.printsAsText(exitErrored, "doctor", "--agent", "openai:m")
	}
}

func TestHostileTextInAProjectStaysText(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("file names cannot hold control characters")
	}
	text := quote(hostileText)
	for name, files := range map[string]map[string]string{
		"syntax error": {hostileText + ".eval.ts": "let let"},
		"import":       {"a.eval.ts": "import " + text},
		"exception":    {hostileText + ".eval.ts": "throw new Error(" + text + ");\n" + script("")},
		"asset":        {"a.eval.ts": `import { loadText } from "wasmeval/loaders"; await loadText(` + text + ");\n" + script("")},
		"data set":     {hostileText + ".csv": "a,a\n1,2\n", "a.eval.ts": `import { defineDataset } from "wasmeval"; export default defineDataset(` + quote(hostileText+".csv") + `, { test() {} });`},
		"pack.yaml":    {"pack.yaml": strconv.Quote(hostileText) + ": 1"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			for name, contents := range files {
				d.write("project/"+name, contents)
			}
			d.printsAsText(exitErrored, "build", "project")
		})
	}

	d := newDesk(t)
	d.write(hostileText+"/pack.yaml", "name: "+strconv.Quote(hostileText))
	d.write(hostileText+"/a.eval.ts", script(`await t.send("hello");`))
	d.write(hostileText+"/wasmeval.yaml", "agent: "+strconv.Quote("exec:"+hostileText))
	d.printsAsText(0, "build", hostileText)
	d.printsAsText(0, "run", hostileText, "--agent", "echo")
	d.printsAsText(0, "trust", "--show", hostileText)
	d.printsAsText(0, "trust", hostileText)
}
