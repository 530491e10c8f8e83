package cli_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/cmd/internal/cli"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

const yesEval = `import { defineEval } from "wasmeval";
import { equals } from "wasmeval/expect";

export default Array.from({ length: 12 }, (_, i) =>
  defineEval({ async test(t) { t.check((await t.send("q" + i)).message, equals("y")); } }));
`

// answeredRuns is a working directory of real runs of one pack.
type answeredRuns struct {
	t       *testing.T
	environ []string
}

// newAnsweredRuns makes a run for each name. Each letter of its answers is the
// reply to one eval: y passes, n fails, and - is missing, which is an error.
func newAnsweredRuns(t *testing.T, answers map[string]string) answeredRuns {
	runs := answeredRuns{t, []string{"WASMEVAL_CACHE=" + testenv.Cache(t), "WASMEVAL_HOME=" + t.TempDir()}}
	t.Chdir(t.TempDir())
	files := map[string]string{"yes.eval.ts": yesEval}
	for name, letters := range answers {
		for i, letter := range letters {
			if letter != '-' {
				files[name+".jsonl"] += fmt.Sprintf(`{"input":"q%d","output":"%c"}`+"\n", i, letter)
			}
		}
	}
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for name := range answers {
		runs.main(t.Context(), io.Discard, "run yes.eval.ts --agent recorded:"+name+".jsonl --out "+name)
	}
	return runs
}

func (r answeredRuns) main(ctx context.Context, out io.Writer, line string) int {
	return cli.Main(cli.Process{Context: ctx, Args: strings.Fields(line), Stdout: out, Stderr: out, Environ: r.environ})
}

func (r answeredRuns) expect(line string, code int, pattern string) {
	r.t.Helper()
	var out bytes.Buffer
	if got := r.main(r.t.Context(), &out, line); got != code || !regexp.MustCompile("(?s)"+pattern).Match(out.Bytes()) {
		r.t.Errorf("%s: exit %d, want %d and %q in:\n%s", line, got, code, pattern, &out)
	}
}

func TestCompareAndItsGates(t *testing.T) {
	runs := newAnsweredRuns(t, map[string]string{"base": "yyyyyyyyyyyn", "slip": "nyyyyyyyyyyy", "fall": "nnnnnnnnnnyn", "down": "-yyyyyyyyyyy"})
	runs.expect("compare base slip", 0, `1 regression\n  yes/0000  passed → failed\n\n1 fix\n  yes/0011  failed → passed.*91.7% → 91.7%  \+0.0 points.*No clear difference`)
	runs.expect("compare base slip --json", 0, `^\{"a":"base","b":"slip","comparisons":\[\{.*"pairs":12,.*"regressions":\[\{"id":"yes/0000"`)
	runs.expect("compare base slip --fail-on regression", 1, "the gate failed")
	runs.expect("compare base slip --fail-on worse", 0, "")
	runs.expect("compare base fall --fail-on worse", 1, `-83.3 points.*B is worse`)
	runs.expect("compare fall base --fail-on regression", 0, "B is better")
	runs.expect("compare base down", 0, `1 eval not scored in both\n  yes/0000  passed → errored`)
	runs.expect("compare base down --fail-on regression", 2, "cannot be judged")
	runs.expect("compare base slip --fail-on worst", 2, `did you mean "worse"`)
	runs.expect("compare base absent", 2, "not a run folder")

	runs.expect("run yes.eval.ts --agent recorded:base.jsonl --agent recorded:fall.jsonl", 1, `recorded:base.jsonl +recorded:fall.jsonl.*passed +11 +1\n`)
	runs.expect("compare base latest --fail-on regression", 0, "")
	runs.expect("compare latest latest --agent-a recorded:base.jsonl --agent-b recorded:fall.jsonl", 0, "10 regressions")
}

func TestViewServesOrExports(t *testing.T) {
	runs := newAnsweredRuns(t, map[string]string{"base": "yyyyyyyyyyyn"})
	runs.expect("view --out all.html", 2, "there is no run")
	runs.expect("view absent", 2, "not a run folder")
	runs.expect("view base --out base", 2, "not a regular file")
	runs.expect("view base --out site/base.html", 0, "Wrote site/base.html")

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	printed, out := io.Pipe()
	exited := make(chan int, 1)
	go func() { exited <- runs.main(ctx, out, "view --port 0 --no-open") }()
	line, _ := bufio.NewReader(printed).ReadString('\n')
	address := regexp.MustCompile(`http://127\.0\.0\.1:(\d+)/`).FindStringSubmatch(line)
	if address == nil {
		t.Fatalf("view printed %q", line)
	}
	runs.expect("view --port "+address[1], 2, "cannot use port.*--port 0")
	runs.expect("run yes.eval.ts --agent echo", 1, "12 failed")
	response, err := http.Get(address[0] + "api/runs")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if listed, _ := io.ReadAll(response.Body); !bytes.Contains(listed, []byte(`"name":"echo"`)) {
		t.Errorf("a run made after the viewer started is not in %s", listed)
	}
	if interrupt(); <-exited != 0 {
		t.Error("stopping the viewer is not a success")
	}

	if err := os.Truncate("base/journal.jsonl.zst", 10); err != nil {
		t.Fatal(err)
	}
	runs.expect("view base --out site/base.html", 2, "0 of the 12 records")
	page, _ := os.ReadFile("site/base.html")
	if left, _ := os.ReadDir("site"); len(left) != 1 || !bytes.HasSuffix(page, []byte("</html>\n")) {
		t.Errorf("a failed export left %v, and %d bytes of the old file", left, len(page))
	}
}
