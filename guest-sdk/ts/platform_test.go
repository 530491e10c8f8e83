package ts_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

func TestGlobalsAndPathAgreeWithNode(t *testing.T) {
	t.Parallel()
	dir := scenarios(t, "platform")
	node := exec.CommandContext(t.Context(), testenv.Need(t, "node"), "--input-type=module", "--eval", `
		import probes from "./probes.mjs";
		console.log(JSON.stringify(Object.fromEntries(Object.entries(probes).map(([name, run]) => [name, run()]))));`)
	node.Dir, node.Stderr = dir, t.Output()
	results, err := node.Output()
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "node.json"), results, 0o644); err != nil {
		t.Fatal(err)
	}
	_, attempts := run(t, dir, "--agent", "echo")
	allPass(t, attempts)
}
