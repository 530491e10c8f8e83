package golang

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
	"github.com/wasmeval/wasmeval/engine/build/internal/toolchain/projecttest"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const smallest = `package main

import "github.com/wasmeval/wasmeval/guest-sdk/go/eval"

func main() { eval.Add("a", func(t *eval.T) { t.Check(t.Send("a").Message, eval.Includes("a")) }) }
`

func compile(t *testing.T, project guest.Project) *guest.Compiled {
	t.Helper()
	compiled, err := Compile(t.Context(), project)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func TestBuildsAreReproducibleAndLeaveNoTrace(t *testing.T) {
	files := map[string]string{"main.go": smallest}
	first, second := projecttest.New(t, files), projecttest.New(t, files)
	second.CacheDir = ""
	second.Environ = append(second.Environ, "GOFLAGS=-race", "GOOS=plan9")
	module := compile(t, first).Module
	if !bytes.Equal(module, compile(t, second).Module) {
		t.Error("the same project built differently in another folder")
	}
	for _, unwanted := range []string{filepath.Dir(first.Root), first.CacheDir, "encoding/json.", "fmt.Sprint"} {
		if bytes.Contains(module, []byte(unwanted)) {
			t.Errorf("the module contains %q", unwanted)
		}
	}
	if entries, _ := os.ReadDir(first.Root); len(entries) != 1 {
		t.Errorf("the project now holds %v", entries)
	}
}

func TestProjectInsideAnotherModule(t *testing.T) {
	const goMod = "module example.com/app\n\ngo 1.22\n"
	project := projecttest.New(t, map[string]string{
		"go.mod":            goMod,
		"prompts/prompt.go": "package prompts\n\nconst Greeting = `hi`\n",
		"checks/main.go":    strings.NewReplacer(`Send("a")`, "Send(prompts.Greeting)", "import", `import "example.com/app/prompts"`+"\nimport").Replace(smallest),
	})
	app := project.Root
	project.Root, project.Files = filepath.Join(app, "checks"), []string{"main.go"}
	compiled := compile(t, project)
	if !slices.Equal(compiled.Sources, []string{"main.go"}) {
		t.Errorf("sources: %v", compiled.Sources)
	}
	for _, name := range []string{"go.mod", "prompts", "prompts/prompt.go", "checks/main.go"} {
		if !slices.Contains(compiled.Inputs, filepath.Join(app, name)) {
			t.Errorf("%s is not among the inputs %v", name, compiled.Inputs)
		}
	}
	if after, _ := os.ReadFile(filepath.Join(app, "go.mod")); string(after) != goMod {
		t.Errorf("go.mod became %s", after)
	}
}

func TestMistakesAreExplained(t *testing.T) {
	for want, source := range map[string]string{
		"main.go:5:20: undefined: eval.Define": strings.Replace(smallest, "eval.Add", "eval.Define", 1),
		"not in package main":                  strings.Replace(smallest, "package main", "package evals", 1),
		"has no func main":                     strings.Replace(smallest, "func main", "func init", 1),
		"defines no evals":                     "package main\nfunc main() {}",
		"needs a go.mod":                       strings.Replace(smallest, "import", `import _ "example.com/missing"`+"\nimport", 1),
	} {
		_, err := Compile(t.Context(), projecttest.New(t, map[string]string{"main.go": source}))
		if err == nil || !strings.Contains(err.Error()+fault.From(err, fault.Usage).Hint, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMissingToolchain(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := Compile(t.Context(), projecttest.New(t, map[string]string{"main.go": smallest}))
	if err == nil || !strings.Contains(fault.From(err, fault.Guest).Hint, "install Go") {
		t.Errorf("got %v", err)
	}
}

func TestScanReadsTokensNotComments(t *testing.T) {
	compiled := &guest.Compiled{Needs: map[string][]string{}}
	err := scan(compiled, "a.go", []byte(`package main
import e "github.com/wasmeval/wasmeval/guest-sdk/go/eval"
// t.Sandbox() "comment.txt"
func main() {
	e.Rows("id", "./data/rows.csv", func(t *e.T, _ string) { t.Judge().ClosedQA("/t.Sandbox()") })
	e.Load[int]("n.json"); cache.Load("key")
}`))
	want := &guest.Compiled{Needs: map[string][]string{"a.go": {"judge"}}, Refs: []guest.Ref{
		{Path: "id", From: "a.go", Line: 5},
		{Path: "data/rows.csv", From: "a.go", Line: 5, Certain: true},
		{Path: "n.json", From: "a.go", Line: 6, Certain: true},
		{Path: "key", From: "a.go", Line: 6},
	}}
	if err != nil || !reflect.DeepEqual(compiled, want) {
		t.Errorf("got %+v, %v", compiled, err)
	}
}
