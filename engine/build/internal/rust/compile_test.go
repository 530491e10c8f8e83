package rust

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
	"github.com/wasmeval/wasmeval/engine/build/internal/toolchain/projecttest"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

const (
	manifest = `[package]
name = "evals"
version = "0.1.0"
edition = "2024"

[dependencies]
wasmeval = "0.1"
`
	smallest = `use wasmeval::prelude::*;
wasmeval::evals!(define);
fn define(pack: &mut Pack) -> Result {
    pack.add("a", |t| t.send(include_str!("the prompt.txt")).map(drop));
    Ok(())
}
`
)

func crate(t *testing.T, source, prompt string) guest.Project {
	t.Helper()
	return projecttest.New(t, map[string]string{"Cargo.toml": manifest, "src/lib.rs": source, "src/the prompt.txt": prompt})
}

func compile(t *testing.T, project guest.Project) *guest.Compiled {
	t.Helper()
	compiled, err := Compile(t.Context(), project)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func TestProjectsShareACacheButNotAModule(t *testing.T) {
	testenv.Need(t, "cargo")
	// All three exist before the first build, so none looks newer than its output.
	first, other, copied := crate(t, smallest, "first prompt"), crate(t, smallest, "other prompt"), crate(t, smallest, "first prompt")
	compiled := compile(t, first)
	if !bytes.Contains(compile(t, other).Module, []byte("other prompt")) {
		t.Error("a project was given the module of another with the same name")
	}
	if !bytes.Equal(compiled.Module, compile(t, copied).Module) {
		t.Error("the same project built differently in another folder")
	}
	for _, path := range []string{filepath.Dir(first.Root), first.CacheDir, cargoHome(first.Environ)} {
		if bytes.Contains(compiled.Module, []byte(path)) {
			t.Errorf("the module contains %q", path)
		}
	}
	var want []string
	for _, name := range first.Files {
		want = append(want, filepath.Join(first.Root, name))
	}
	if !slices.Equal(compiled.Inputs, want) || !slices.Equal(compiled.Sources, []string{"src/lib.rs"}) {
		t.Errorf("inputs %v, sources %v", compiled.Inputs, compiled.Sources)
	}
	if entries, _ := os.ReadDir(first.Root); len(entries) != 2 {
		t.Errorf("the project now holds %v", entries)
	}
}

func TestManifestOfAnOutsideCrateIsAnInput(t *testing.T) {
	testenv.Need(t, "cargo")
	project := projecttest.New(t, map[string]string{
		"app/Cargo.toml":    "[package]\nname = \"app\"\nedition = \"2024\"\n[workspace]\n",
		"app/src/lib.rs":    `pub const PROMPT: &str = "a";`,
		"checks/Cargo.toml": manifest + `app = { path = "../app" }`,
		"checks/src/lib.rs": strings.Replace(smallest, `include_str!("the prompt.txt")`, "app::PROMPT", 1),
	})
	top := project.Root
	project.Root, project.Files = filepath.Join(top, "checks"), []string{"Cargo.toml", "src/lib.rs"}
	inputs := compile(t, project).Inputs
	for _, name := range []string{"app/Cargo.toml", "app/src/lib.rs"} {
		if !slices.Contains(inputs, filepath.Join(top, name)) {
			t.Errorf("%s is not among the inputs %v", name, inputs)
		}
	}
}

func TestLiveAnotherCacheGivesTheSameBytes(t *testing.T) {
	testenv.Live(t)
	testenv.Need(t, "cargo")
	first, second := crate(t, smallest, "a"), crate(t, smallest, "a")
	second.CacheDir = ""
	second.Environ = append(second.Environ, "CARGO_HOME="+t.TempDir())
	if !bytes.Equal(compile(t, first).Module, compile(t, second).Module) {
		t.Error("the same project built differently with another cache and cargo home")
	}
}

func TestCompilerErrorNamesTheLine(t *testing.T) {
	testenv.Need(t, "cargo")
	_, err := Compile(t.Context(), crate(t, strings.Replace(smallest, "t.send", "t.sned", 1), ""))
	if err == nil || !strings.Contains(err.Error(), "--> src/lib.rs:4:25") {
		t.Errorf("got %v", err)
	}
}

func TestCrateWithoutEvals(t *testing.T) {
	testenv.Need(t, "cargo")
	_, err := Compile(t.Context(), crate(t, "", ""))
	if err == nil || !strings.Contains(fault.From(err, fault.Guest).Hint, "evals!") {
		t.Errorf("got %v", err)
	}
}

func TestMissingToolchainOrTarget(t *testing.T) {
	shell, bin := testenv.Need(t, "sh"), t.TempDir()
	t.Setenv("PATH", bin)
	expectHint := func(want string) {
		t.Helper()
		_, err := Compile(t.Context(), crate(t, smallest, ""))
		if err == nil || !strings.HasPrefix(fault.From(err, fault.Guest).Hint, want) {
			t.Errorf("got %v, want the hint %q", err, want)
		}
	}
	expectHint("install Rust")
	if err := os.WriteFile(filepath.Join(bin, "rustc"), []byte("#!"+shell+"\necho "+bin), 0o700); err != nil {
		t.Fatal(err)
	}
	expectHint("run `rustup target add wasm32-unknown-unknown`")
}

func TestRelocate(t *testing.T) {
	root := t.TempDir()
	got := relocate("[lib]\npath = \"lib.rs\"\n[dependencies]\nwasmeval = { path = \"../sdk\" }\napp = { path = '../app' }\n", root)
	want := "[lib]\npath = \"lib.rs\"\n[dependencies]\nwasmeval = { path = \".wasmeval/sdk/rust\" }\n" +
		"app = { path = " + strconv.Quote(filepath.Join(filepath.Dir(root), "app")) + " }\n\n[workspace]\n"
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestScanReadsTokensNotComments(t *testing.T) {
	compiled := &guest.Compiled{Needs: map[string][]string{}}
	scan(compiled, "a.rs", `// t.sandbox() "comment.txt"
/* outer /* inner */ t.sandbox() */
fn f<'a>(quote: &'a str) { let c = ['"', '\'']; t.log(r#"/t.sandbox() " "#); }
pack.rows("id",
    "./data/rows.csv", |t, _| t.judge ( ).closed_qa("/it\"s.sandbox()"));`)
	want := &guest.Compiled{Needs: map[string][]string{"a.rs": {"judge"}}, Refs: []guest.Ref{
		{Path: "id", From: "a.rs", Line: 4},
		{Path: "data/rows.csv", From: "a.rs", Line: 5, Certain: true},
	}}
	if !reflect.DeepEqual(compiled, want) {
		t.Errorf("got %+v", compiled)
	}
}
