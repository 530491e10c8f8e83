package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

// tool runs any program at the desk, and returns what it printed.
func (d *desk) tool(program string, args ...string) string {
	d.t.Helper()
	command := exec.Command(program, args...)
	command.Dir, command.Env = d.dir, d.env
	printed, err := command.CombinedOutput()
	if err != nil {
		d.t.Fatalf("%s: %v\n%s", command, err, printed)
	}
	return string(printed)
}

// This installs the last commit, not the working tree.
func TestLiveInstalledProgramsNeedNoCheckout(t *testing.T) {
	testenv.Live(t)
	goreleaser := testenv.Need(t, "goreleaser")
	testenv.Need(t, "cargo")
	installed, unpacked := t.TempDir(), t.TempDir()
	checkout := newDesk(t, "GOBIN="+installed)
	checkout.tool(testenv.Need(t, "git"), "clone", "--quiet", "file://"+filepath.ToSlash(testenv.Root(t)), ".")
	checkout.tool("go", "install", "./cmd/...")
	// GoReleaser reads an owner and a name from the remote, which it can do for a path but not for a file URL.
	checkout.tool("git", "remote", "set-url", "origin", filepath.ToSlash(checkout.dir))
	checkout.tool(goreleaser, "check")
	thisMachine := strings.NewReplacer("[linux, darwin, windows]", "["+runtime.GOOS+"]", "[amd64, arm64]", "["+runtime.GOARCH+"]")
	checkout.write("bin/release.yaml", thisMachine.Replace(string(checkout.contents(".goreleaser.yaml"))))
	checkout.tool("git", "tag", "v9.8.7")
	checkout.tool(goreleaser, "release", "--skip=publish,announce", "--config", "bin/release.yaml")
	checkout.tool("tar", "-xf", "dist/wasmeval_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz", "-C", unpacked)
	if err := os.RemoveAll(checkout.dir); err != nil {
		t.Fatal(err)
	}

	archive := &desk{t: t, dir: unpacked}
	for _, program := range []string{"wasmeval", "wasmeval-cluster"} {
		if said := archive.tool(filepath.Join(unpacked, program), "--version"); !strings.HasSuffix(said, " 9.8.7\n") {
			t.Errorf("the archive holds %s", said)
		}
		for _, shell := range []string{"bash", "zsh", "fish", "ps1"} {
			if script := archive.contents("completions/" + program + "." + shell); !strings.Contains(string(script), program) {
				t.Errorf("%s has no completion for %s", program, shell)
			}
		}
	}
	for _, language := range []string{"ts", "go", "rust"} {
		var digests []string
		for _, from := range []string{installed, unpacked} {
			program := filepath.Join(from, "wasmeval")
			d := newDesk(t, "WASMEVAL_CACHE="+t.TempDir())
			d.tool(program, "init", "--lang", language, "mine")
			d.dir = filepath.Join(d.dir, "mine")
			d.tool(program, "build", ".", "-o", "mine.wasm")
			for _, source := range []string{".", "mine.wasm"} {
				if said := d.tool(program, "run", source, "--json"); strings.Contains(said, `"counts":{"passed":0`) {
					t.Errorf("nothing passed in %s: %s", language, said)
				}
			}
			digests = append(digests, pack.DigestOf(d.contents("mine.wasm")))
		}
		if digests[0] != digests[1] {
			t.Errorf("two builds in %s, in other folders and with other caches, gave %v", language, digests)
		}
	}
}

func TestLiveTheDocumentedWorkflowsAreValid(t *testing.T) {
	testenv.Live(t)
	d := newDesk(t)
	page := (&desk{t: t, dir: testenv.Root(t)}).contents("docs/ci.md")
	blocks := strings.Split(string(page), "```yaml\n")[1:]
	if len(blocks) == 0 {
		t.Fatal("there are none")
	}
	for _, block := range blocks {
		workflow, _, _ := strings.Cut(block, "```")
		d.write("workflow.yml", workflow)
		d.tool(testenv.Need(t, "actionlint"), "workflow.yml")
	}
}

func TestCompletion(t *testing.T) {
	d := newDesk(t)
	d.write("wasmeval.yaml", "agents: {ours: {spec: echo}}")
	expect := func(want string, words ...string) {
		t.Helper()
		if got := strings.Join(strings.Fields(d.run(0, append([]string{"__complete"}, words...)...)), " "); got != want {
			t.Errorf("%v completes to %q, want %q", words, got, want)
		}
	}
	expect("openai: :6", "run", ".", "--agent", "o")
	d.run(0, "trust")
	expect("ours openai: :6", "run", ".", "--agent", "o")
	expect("sandbox :4", "run", "--allow", "s")
}
