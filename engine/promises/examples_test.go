package promises

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

// The conformance tests run and replay the Go and Rust examples.
var testedElsewhere = []string{"starter-go", "starter-rust", "extism-plugin"}

func TestEveryExampleRunsAndReplays(t *testing.T) {
	examples := filepath.Join(testenv.Root(t), "evals")
	special := map[string]struct {
		needs, flags []string
		exit         int
	}{
		"agents":    {[]string{"node"}, []string{"--agent", "node:" + filepath.Join(examples, "agents", "node_agent.mts")}, 0},
		"humaneval": {[]string{"bwrap", "python3"}, []string{"--allow", "sandbox", "--agent", "recorded:" + filepath.Join(examples, "humaneval", "answers.jsonl")}, 0},
		"fix-a-bug": {[]string{"bwrap", "node"}, []string{"--allow", "sandbox", "--agent", "echo"}, exitFailed},
	}
	folders, err := os.ReadDir(examples)
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		if !folder.IsDir() || slices.Contains(testedElsewhere, folder.Name()) {
			continue
		}
		t.Run(folder.Name(), func(t *testing.T) {
			example := special[folder.Name()]
			for _, program := range example.needs {
				testenv.Need(t, program)
			}
			if example.flags == nil {
				example.flags = []string{"--agent", "demo"}
			}
			d := newDesk(t)
			d.expect(example.exit, append([]string{"run", filepath.Join(examples, folder.Name()), "--out", "run"}, example.flags...)...)
			// A replay needs no program but itself.
			d.environ = append(d.environ, "PATH=")
			d.replaysExactly("run")
		})
	}
}
