package conformance

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

// operator runs the binary, with a trust store and a working folder of its own.
type operator struct {
	*testing.T
	dir, cache string
	environ    []string
}

func newOperator(t *testing.T) operator {
	t.Helper()
	return operator{T: t, dir: t.TempDir(), cache: testenv.Cache(t), environ: append(os.Environ(), "WASMEVAL_HOME="+t.TempDir())}
}

// inEachLanguage runs a subtest for each SDK whose toolchain is installed.
func inEachLanguage(t *testing.T, test func(o operator, language string)) {
	for _, language := range []string{"go", "ts", "rust"} {
		t.Run(language, func(t *testing.T) {
			if language == "rust" {
				testenv.Need(t, "cargo")
			}
			test(newOperator(t), language)
		})
	}
}

func (o operator) try(args ...string) (output string, exitCode int) {
	o.Helper()
	command := exec.CommandContext(o.Context(), testenv.Binary(o), args...)
	command.Dir, command.Env = o.dir, append(o.environ, "WASMEVAL_CACHE="+o.cache)
	printed, err := command.CombinedOutput()
	if command.ProcessState == nil {
		o.Fatal(err)
	}
	return string(printed), command.ProcessState.ExitCode()
}

func (o operator) must(args ...string) string {
	o.Helper()
	output, exitCode := o.try(args...)
	if exitCode != 0 {
		o.Fatalf("wasmeval %s: exit code %d\n%s", strings.Join(args, " "), exitCode, output)
	}
	return output
}

// packs holds the bytes of each language's pack, once it is built.
var packs = map[string][]byte{}

// pack returns the path of a language's pack.
func (o operator) pack(language string) string {
	o.Helper()
	path := filepath.Join(o.dir, language+".wasm")
	if packs[language] == nil {
		project := filepath.Join(o.dir, "project")
		for _, part := range []string{"shared", language} {
			o.check(os.CopyFS(project, os.DirFS(filepath.Join("packs", part))))
		}
		o.must("build", project, "-o", path)
		packs[language] = []byte(o.read(path))
	}
	o.check(os.WriteFile(path, packs[language], 0o600))
	return path
}

type finishedRun struct {
	dir string
	// attempts are by scenario.
	attempts map[string][]*record.Attempt
}

// run returns what a run recorded, whatever its verdicts.
func (o operator) run(args ...string) finishedRun {
	o.Helper()
	finished := finishedRun{filepath.Join(o.TempDir(), "run"), map[string][]*record.Attempt{}}
	output, _ := o.try(append([]string{"run", "--out", finished.dir}, args...)...)
	stored, err := store.Open(finished.dir)
	if err != nil {
		o.Fatalf("%v\n%s", err, output)
	}
	for attempt, err := range stored.Attempts() {
		o.check(err)
		name := cmp.Or(attempt.Description, attempt.ID)
		finished.attempts[name] = append(finished.attempts[name], attempt)
	}
	if len(finished.attempts) == 0 {
		o.Fatalf("nothing ran\n%s", output)
	}
	return finished
}

func (o operator) read(path ...string) string {
	o.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	o.check(err)
	return string(content)
}

func (o operator) check(err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}
