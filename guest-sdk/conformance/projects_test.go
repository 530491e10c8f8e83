package conformance

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

// expectPasses runs a source, and replays the run.
func (o operator) expectPasses(evals int, args ...string) {
	o.Helper()
	finished := o.run(args...)
	if len(finished.attempts) != evals {
		o.Errorf("%v ran %d evals, want %d", args, len(finished.attempts), evals)
	}
	for name, attempts := range finished.attempts {
		if attempts[0].Outcome != record.Passed {
			o.Errorf("%s: %s: %v %+v", name, attempts[0].Outcome, attempts[0].Error, attempts[0].Assertions)
		}
	}
	o.must("replay", finished.dir)
}

// expectTypeChecks does what an editor does, with no help from wasmeval.
func (o operator) expectTypeChecks(language, project string) {
	o.Helper()
	var command *exec.Cmd
	switch language {
	case "go":
		command = exec.Command("go", "vet", "./...")
	case "rust":
		command = exec.Command("cargo", "tree", "--offline")
	default:
		command = exec.Command(filepath.Join(testenv.NodeModules(o), ".bin", "tsc"))
	}
	command.Dir = project
	if output, err := command.CombinedOutput(); err != nil {
		o.Errorf("%s: %v\n%s", command, err, output)
	}
}

func TestInitMakesAProjectThatRunsAtOnce(t *testing.T) {
	inEachLanguage(t, func(o operator, language string) {
		project := filepath.Join(o.dir, "my evals")
		o.must("init", "--lang", language, project)
		o.expectPasses(3, project, "--agent", "echo")

		// A clone lacks what .gitignore lists, and is not trusted.
		clone := filepath.Join(o.dir, "clone")
		o.check(os.CopyFS(clone, os.DirFS(project)))
		o.check(os.RemoveAll(filepath.Join(clone, ".wasmeval")))
		o.must("trust", clone)
		o.expectPasses(3, clone)
		o.expectTypeChecks(language, clone)
	})
}

func TestInitDoesNotTrustWhatItDidNotMake(t *testing.T) {
	o := newOperator(t)
	o.check(os.WriteFile(filepath.Join(o.dir, "other.txt"), nil, 0o600))
	o.must("init", "--lang", "go")
	if output, exitCode := o.try("run", ".", "--agent", "echo"); exitCode != 2 || !strings.Contains(output, "wasmeval trust") {
		t.Errorf("exit code %d\n%s", exitCode, output)
	}
}

func TestExamplePacks(t *testing.T) {
	for _, example := range []struct {
		name, needs string
		evals       int
	}{{"starter-go", "go", 4}, {"starter-rust", "cargo", 4}, {"extism-plugin", "cargo", 2}} {
		t.Run(example.name, func(t *testing.T) {
			testenv.Need(t, example.needs)
			o, project := newOperator(t), filepath.Join(testenv.Root(t), "evals", example.name)
			o.must("trust", project)
			o.expectPasses(example.evals, project, "--agent", "echo")
		})
	}
}

// The manual's examples are whole files, each under a line that names it.
func TestManualExamples(t *testing.T) {
	example := regexp.MustCompile("(?s)`([\\w./]+)`:\n\n```\\w+\n(.*?)```")
	oneFile := map[string]string{"go": "evals/people.go", "rust": "src/people.rs"}
	inEachLanguage(t, func(o operator, language string) {
		if language == "ts" {
			return
		}
		o.must("init", "--lang", language)
		for _, file := range example.FindAllStringSubmatch(o.read(testenv.Root(o), "docs", language+".md"), -1) {
			o.check(os.WriteFile(filepath.Join(o.dir, file[1]), []byte(file[2]), 0o600))
		}
		o.expectPasses(6, ".", "--agent", "demo")
		o.expectPasses(3, oneFile[language], "--agent", "demo")
	})
}
