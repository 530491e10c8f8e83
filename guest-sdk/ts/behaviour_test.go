package ts_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

// expectation is the metadata of a scenario; see testdata/scenario.ts.
type expectation struct {
	Outcome, Code, Error string
	Located              bool
	Assertions           []map[string]any
}

// marked reports whether a location is a line that ends with "// here".
func marked(dir, location string) bool {
	name, number, _ := strings.Cut(strings.Trim(location[strings.LastIndexAny(location, " (")+1:], ")"), ":")
	text, _ := os.ReadFile(filepath.Join(dir, name))
	lines := strings.Split(string(text), "\n")
	line, _ := strconv.Atoi(number)
	return line > 0 && line <= len(lines) && strings.HasSuffix(strings.TrimSpace(lines[line-1]), "// here")
}

func verify(t *testing.T, dir string, got attempt) {
	var want expectation
	if err := json.Unmarshal(got.Metadata, &want); err != nil {
		t.Fatal(err)
	}
	if got.Outcome != want.Outcome {
		t.Fatalf("%s %s, want %s: %+v %v", got.ID, got.Outcome, want.Outcome, got.Error, got.Assertions)
	}
	if err := got.Error; err != nil {
		topFrame, _, _ := strings.Cut(err.Stack, "\n")
		if string(err.Code) != want.Code || !strings.Contains(err.Message+" "+err.Hint, want.Error) || want.Located && !marked(dir, topFrame) {
			t.Errorf("error %#v, want %+v", err, want)
		}
	}
	if want.Assertions != nil && len(got.Assertions) != len(want.Assertions) {
		t.Fatalf("assertions %v, want %v", got.Assertions, want.Assertions)
	}
	for i, fields := range want.Assertions {
		for key, value := range fields {
			actual := got.Assertions[i][key]
			if location, _ := actual.(string); key == "loc" && marked(dir, location) {
				actual = "here"
			}
			if !reflect.DeepEqual(actual, value) {
				t.Errorf("assertion %d has %s %v, want %v: %v", i, key, actual, value, got.Assertions[i])
			}
		}
	}
}

func verifyAll(t *testing.T, dir string, args ...string) {
	folder, attempts := run(t, dir, append(args, "--agent", puppet(t))...)
	for _, each := range attempts {
		t.Run(each.Description, func(t *testing.T) { verify(t, dir, each) })
	}
	if replayed := wasmeval(t, "replay", folder); replayed.exit != 0 {
		t.Errorf("replay: %+v", replayed)
	}
}

// scenarios copies a folder of testdata, with the helpers that its evals import.
func scenarios(t *testing.T, name string) string {
	helpers, err := os.ReadFile("testdata/scenario.ts")
	if err != nil {
		t.Fatal(err)
	}
	dir := project(t, map[string]string{"scenario.ts": string(helpers)})
	if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata", name))); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestBehaviour(t *testing.T) {
	t.Parallel()
	verifyAll(t, scenarios(t, "behaviour"), "--judge", "openai:judge", "--fuel", "1e9", "--flag", "tone=dry", "--model", "m1")
}

func TestZod(t *testing.T) {
	t.Parallel()
	dir := scenarios(t, "zod")
	installZod(t, dir)
	verifyAll(t, dir)
}

func needSandbox(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs bubblewrap")
	}
	testenv.Need(t, "bwrap")
}

func TestSandbox(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	verifyAll(t, scenarios(t, "sandbox"), "--allow", "sandbox", "--judge", "openai:judge")
}

func TestAttemptsShareNothing(t *testing.T) {
	t.Parallel()
	dir := project(t, map[string]string{"state.eval.ts": `
		import { defineEval } from "wasmeval";
		let runs = 0;
		const heap = [];
		export default defineEval({ test(t) {
			heap.push(new Uint8Array(8 << 20).fill(1));
			globalThis.seen = (globalThis.seen ?? 0) + 1;
			t.skip([++runs, heap.length, globalThis.seen, Math.random(), crypto.randomUUID()].join(" "));
		} });`})
	_, alone := run(t, dir, "--agent", "echo", "--runs", "8", "--seed", "7", "--concurrency", "1")
	_, together := run(t, dir, "--agent", "echo", "--runs", "8", "--seed", "7", "--concurrency", "64")
	if !reflect.DeepEqual(alone, together) {
		t.Errorf("concurrency changed the attempts:\n%v\n%v", alone, together)
	}
	seen := map[string]bool{}
	for _, each := range alone {
		random, fresh := strings.CutPrefix(each.SkipReason, "1 1 1 ")
		if !fresh || seen[random] {
			t.Errorf("an attempt saw %q", each.SkipReason)
		}
		seen[random] = true
	}
}

func TestLoadErrors(t *testing.T) {
	t.Parallel()
	const header = "import { defineEval, defineDataset, requireEnv } from \"niceeval\";\n"
	for name, c := range map[string]struct{ source, want string }{
		"no default export": {"export const a = defineEval({ test() {} });", "evals/a.eval.ts has no default export"},
		"not an eval":       {"export default [defineEval({ test() {} }), 3];", "item 1 of the default export must be an eval"},
		"a promise":         {"export default Promise.resolve([]);", "is an await missing?"},
		"an id":             {`export default defineEval({ id: "x", test() {} });`, "evals/a.eval.ts:2"},
		"no test":           {"export default defineEval({});", "an eval's test must be a function"},
		"tags as text":      {`export default defineEval({ tags: "a", test() {} });`, "tags must be an array"},
		"an exception":      {"\nnull.x;\nexport default [];", "evals/a.eval.ts:3"},
		"after an await":    {"await 0;\nthrow new Error(\"late\");\nexport default [];", "evals/a.eval.ts:3"},
		"a hanging await":   {"await new Promise(() => {});\nexport default [];", "nothing will settle"},
		"a rejection":       {"Promise.reject(new Error(\"unseen\"));\nexport default defineEval({ test() {} });", "unseen"},
		"a bad RegExp":      {"export default /(?<a>.)\\k<b>/;", "group name not defined"},
		"a variable":        {`requireEnv("HOST_CANARY");`, "--flag"},
		"an empty data set": {`export default defineDataset("empty.json", { test() {} });`, "has no rows"},
		"a missing file":    {`export default defineDataset("absent.csv", { test() {} });`, "absent.csv"},
	} {
		t.Run(name, func(t *testing.T) {
			got := wasmeval(t, "list", project(t, map[string]string{"evals/a.eval.ts": header + c.source, "empty.json": "[]"}))
			if got.exit != 2 || !strings.Contains(got.stderr, c.want) {
				t.Errorf("got %+v, want exit 2 and %q", got, c.want)
			}
		})
	}
}

func TestIDs(t *testing.T) {
	t.Parallel()
	const one = "{ test(t) { t.skip(import.meta.filename) } }"
	_, attempts := run(t, project(t, map[string]string{
		"evals/a/b.eval.ts":    `import { defineEval } from "niceeval"; export default [1, 2].map(() => defineEval(` + one + `))`,
		"evals/c.eval.tsx":     `import { defineEval } from "niceeval"; export default ["x", "y"].map((description) => defineEval({ description, ...` + one + ` }))`,
		"evals/d.eval.ts":      "export default " + one,
		"evals/none.eval.ts":   "export default []",
		"evals/dist/e.eval.ts": "throw 1",
		"src/f.eval.ts":        "throw 1",
	}), "--agent", "echo")
	var got []string
	for _, each := range attempts {
		got = append(got, each.ID+" "+each.Description+" "+each.SkipReason)
	}
	want := []string{
		"a/b/0000  /evals/a/b.eval.ts", "a/b/0001  /evals/a/b.eval.ts",
		"c/0000 x /evals/c.eval.tsx", "c/0001 y /evals/c.eval.tsx", "d  /evals/d.eval.ts",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestReporters(t *testing.T) {
	t.Parallel()
	folder, _ := run(t, "testdata/reporters", "--agent", "echo")
	for name, want := range map[string]string{
		"seen.txt":   "start a/0000,a/0001,c echo\na/0000 passed\na/0001 failed\nc errored boom\ncomplete 1 1 1 a/0000,a/0001,c\n",
		"events.txt": "run:start eval:start eval:complete run:summary ",
	} {
		if got, err := os.ReadFile(filepath.Join(folder, "reports", name)); string(got) != want {
			t.Errorf("%s is %q (%v), want %q", name, got, err, want)
		}
	}
	junit, err := os.ReadFile(filepath.Join(folder, "reports", "out", "junit.xml"))
	if strings.Count(string(junit), "<testcase") != 3 {
		t.Errorf("the JUnit report should hold the three evals that name it (%v):\n%s", err, junit)
	}
}
