package typescript

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
	"github.com/wasmeval/wasmeval/engine/build/internal/typescript/internal/quickjs"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

type tree = map[string]string

// newProject writes files into a folder that has a parent of its own. A text
// that starts with "-> " is a link, and $ROOT stands for the folder.
func newProject(t *testing.T, files tree) guest.Project {
	t.Helper()
	parent, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	project := guest.Project{Root: filepath.Join(parent, "project")}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := filepath.Join(project.Root, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if target, isLink := strings.CutPrefix(files[name], "-> "); isLink {
			if err := os.Symlink(target, file); err != nil {
				t.Skipf("needs symbolic links: %v", err)
			}
			continue
		}
		if err := os.WriteFile(file, []byte(strings.ReplaceAll(files[name], "$ROOT", filepath.ToSlash(project.Root))), 0o644); err != nil {
			t.Fatal(err)
		}
		if !isOutside(name) && !isDependency(name) && !strings.Contains(name, "secret") {
			project.Files = append(project.Files, name)
		}
	}
	return project
}

func compile(t *testing.T, project guest.Project) *guest.Compiled {
	t.Helper()
	compiled, err := Compile(t.Context(), project)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func explain(err error) string {
	if coded, isCoded := errors.AsType[*fault.Error](err); isCoded {
		return coded.Message + " | " + coded.Hint
	}
	return fmt.Sprint(err)
}

func importing(specifier string) string {
	return fmt.Sprintf("import * as found from %q;\nexport default found;", specifier)
}

const (
	right = `export const which = "RIGHT";`
	wrong = `export const which = "WRONG";`
)

func TestBuildsAreReproducibleAndShareAModule(t *testing.T) {
	files := tree{"evals/a.eval.ts": importing("dep") + "console.log(import.meta.url, new URL('a:b'))", "node_modules/dep/index.js": right}
	project := newProject(t, files)
	first, second := compile(t, project), compile(t, newProject(t, files))
	if !reflect.DeepEqual(first.Generated, second.Generated) {
		t.Error("the same files in two places gave different assets")
	}
	if other := compile(t, newProject(t, tree{"b.eval.ts": "export default []"})); !bytes.Equal(first.Module, other.Module) {
		t.Error("two projects gave different modules")
	} else if len(other.Generated[quickjs.GlobalsAsset]) > 0 {
		t.Error("a project that names no optional global was given some")
	}
	want := []string{filepath.Join(project.Root, "evals", "a.eval.ts"), filepath.Join(project.Root, "node_modules", "dep", "index.js")}
	if !slices.Equal(first.Inputs, want) || !slices.Equal(first.Sources, []string{"evals/a.eval.ts"}) {
		t.Errorf("inputs %q and sources %q", first.Inputs, first.Sources)
	}
}

func TestWhatIsNotUsedOfZodIsLeftOut(t *testing.T) {
	compiled := compile(t, newProject(t, tree{
		"a.eval.ts":                    "import { z } from 'zod';\nexport default z.used;",
		"node_modules/zod/index.js":    `import * as z from "./external.js"; export * from "./external.js"; export { z };`,
		"node_modules/zod/external.js": `export const used = "RIGHT", unused = "WRONG";`,
	}))
	if bundle := string(compiled.Generated[quickjs.BundleAsset]); !strings.Contains(bundle, "RIGHT") || strings.Contains(bundle, "WRONG") {
		t.Error(bundle[max(len(bundle)-600, 0):])
	}
}

func TestResolution(t *testing.T) {
	const dep, manifest = "node_modules/dep/", "node_modules/dep/package.json"
	for name, c := range map[string]struct {
		specifier string
		files     tree
		trusted   bool
	}{
		"no extension":      {specifier: "./lib", files: tree{"lib.ts": right, "lib.js": wrong, "lib/index.ts": wrong}},
		"the compiled name": {specifier: "./lib.js", files: tree{"lib.ts": right}},
		"a folder":          {specifier: "./lib", files: tree{"lib/index.ts": right}},
		"JSON with a BOM":   {specifier: "./data.json", files: tree{"data.json": "\ufeff{\"a\": \"RIGHT\"}\r\n"}},
		"text":              {specifier: "./prompt.md", files: tree{"prompt.md": "RIGHT"}},
		"module over main":  {specifier: "dep", files: tree{manifest: `{"main": "a", "module": "b"}`, dep + "a.js": wrong, dep + "b.js": right, dep + "b.ts": wrong}},
		"a subpath":         {specifier: "@s/dep/x", files: tree{"node_modules/@s/dep/x.js": right}},
		"conditions in order": {specifier: "dep", files: tree{
			manifest:     `{"main": "a.js", "exports": {".": {"types": "./a.js", "node": "./a.js", "require": "./a.js", "import": [{"deno": "./a.js"}, "./b.js"], "default": "./a.js"}}}`,
			dep + "a.js": wrong, dep + "b.js": right,
		}},
		"the longest pattern": {specifier: "dep/x/y", files: tree{
			manifest: `{"exports": {"./*": "./*.js", "./x/*": "./lib/*.js", "./z": null}}`, dep + "x/y.js": wrong, dep + "lib/y.js": right,
		}},
		"imports": {specifier: "#lib", files: tree{"package.json": `{"imports": {"#lib": "./src/lib.ts"}}`, "src/lib.ts": right}},
		"the browser field": {specifier: "dep", files: tree{
			manifest: `{"browser": {"./node.js": "./web.js", "os": false}}`, dep + "index.js": `import "os"; export * from "./node"`, dep + "node.js": wrong, dep + "web.js": right,
		}},
		"a nested version": {specifier: "dep", files: tree{
			dep + "index.js": `export * from "inner"`, dep + "node_modules/inner/index.js": right, "node_modules/inner/index.js": wrong,
		}},
		"pnpm": {specifier: "dep", files: tree{
			"node_modules/dep": "-> .pnpm/dep@1/node_modules/dep", "node_modules/.pnpm/dep@1/node_modules/dep/index.js": `export * from "inner"`,
			"node_modules/.pnpm/dep@1/node_modules/inner/index.js": right,
		}},
		"a workspace":               {specifier: "dep", files: tree{"node_modules/dep": "-> ../packages/dep", "packages/dep/index.ts": right}},
		"hoisted, when trusted":     {specifier: "dep", files: tree{"../node_modules/dep/index.js": right}, trusted: true},
		"an optional require":       {specifier: "dep", files: tree{dep + "index.js": `try { require("crypto") } catch {} exports.a = "RIGHT"`}},
		"a package named as Node's": {specifier: "events", files: tree{"node_modules/events/index.js": right}},
		"tsconfig paths": {specifier: "@/lib", files: tree{
			"tsconfig.json": "{\"extends\": [\"./config/base\"], } // a comment", "config/base.json": `{"compilerOptions": {"paths": {"@/*": ["../none/*", "../src/*"]}}}`, "src/lib.ts": right,
		}},
		"tsconfig baseUrl":  {specifier: "lib", files: tree{"tsconfig.json": `{"extends": "./tsconfig", "compilerOptions": {"baseUrl": "src"}}`, "src/lib.ts": right}},
		"the SDK, over npm": {specifier: "./lib", files: tree{"lib.ts": `export * from "niceeval";` + right, "node_modules/niceeval/index.js": wrong + "console.log(which)"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.files["a.eval.ts"] = importing(c.specifier)
			project := newProject(t, c.files)
			project.Trusted = c.trusted
			if bundle := string(compile(t, project).Generated[quickjs.BundleAsset]); !strings.Contains(bundle, "RIGHT") || strings.Contains(bundle, "WRONG") {
				t.Errorf("the wrong file was bundled:\n%s", bundle[strings.LastIndex(bundle, "markEndOfSDK"):])
			}
		})
	}
}

func TestNothingIsReadOutsideTheProjectOrFromSecrets(t *testing.T) {
	const script, data = `export const a = "CANARY";`, `{"a": "CANARY"}`
	const broken = `{"CANARY`
	const sourceMap = `{"version": 3, "sources": ["CANARY"], "mappings": "AAAA;AAAA"}`
	for name, c := range map[string]struct {
		files tree
		// builds is set where the outside file is only passed over.
		builds, evenTrusted bool
	}{
		"a relative import":      {files: tree{"a.eval.ts": importing("../x.json"), "../x.json": data}, evenTrusted: true},
		"an absolute import":     {files: tree{"a.eval.ts": importing("$ROOT/../x.json"), "../x.json": data}, evenTrusted: true},
		"a file URL":             {files: tree{"a.eval.ts": importing("file://$ROOT/../x.json"), "../x.json": data}, evenTrusted: true},
		"a secret":               {files: tree{"a.eval.ts": importing("./secret.json"), "secret.json": data}, evenTrusted: true},
		"a link to a file":       {files: tree{"a.eval.ts": importing("./x.json"), "x.json": "-> ../x.json", "../x.json": data}, evenTrusted: true},
		"a link to a secret":     {files: tree{"a.eval.ts": importing("dep/x.json"), "node_modules/dep/x.json": "-> ../../secret", "secret": data}, evenTrusted: true},
		"a linked package":       {files: tree{"a.eval.ts": importing("dep"), "node_modules/dep": "-> ../../dep", "../dep/index.js": script}, evenTrusted: true},
		"a way through packages": {files: tree{"a.eval.ts": importing("dep/../../secret.json"), "node_modules/dep/a": "", "secret.json": data}, evenTrusted: true},
		"a package's main":       {files: tree{"a.eval.ts": importing("dep"), "node_modules/dep/package.json": `{"main": "../../../x.js"}`, "../x.js": script}, evenTrusted: true},
		"a package's exports":    {files: tree{"a.eval.ts": importing("dep"), "node_modules/dep/package.json": `{"exports": "../../secret.js"}`, "secret.js": script}, evenTrusted: true},
		"tsconfig paths":         {files: tree{"a.eval.ts": importing("x"), "tsconfig.json": `{"compilerOptions": {"paths": {"x": ["../x.js"]}}}`, "../x.js": script}, evenTrusted: true},
		"hoisted packages":       {files: tree{"a.eval.ts": importing("dep"), "../node_modules/dep/index.js": script}},
		"linked node_modules":    {files: tree{"a.eval.ts": importing("dep"), "node_modules": "-> ../node_modules", "../node_modules/dep/index.js": script}},
		"a glob import":          {files: tree{"a.eval.ts": "export default import(`../${name}.json`)", "../x.json": data}, builds: true, evenTrusted: true},
		"tsconfig extends":       {files: tree{"a.eval.ts": importing("lib"), "node_modules/lib/index.js": right, "tsconfig.json": `{"extends": "../x.json"}`, "../x.json": broken}, builds: true, evenTrusted: true},
		"the parent's configs":   {files: tree{"a.eval.ts": importing("lib"), "node_modules/lib/index.js": right, "../tsconfig.json": broken, "../package.json": broken}, builds: true, evenTrusted: true},
		"a linked manifest":      {files: tree{"a.eval.ts": importing("./lib"), "lib.ts": right, "package.json": "-> ../x.json", "../x.json": broken}, builds: true, evenTrusted: true},
		"a source map by URL":    {files: tree{"a.eval.ts": right + "\n//# sourceMappingURL=file://$ROOT/../x.map", "../x.map": sourceMap}, builds: true, evenTrusted: true},
		"a relative source map":  {files: tree{"a.eval.ts": right + "\n/*@ sourceMappingURL=../x.map */", "../x.map": sourceMap}, builds: true, evenTrusted: true},
	} {
		t.Run(name, func(t *testing.T) {
			project := newProject(t, c.files)
			for _, project.Trusted = range []bool{false, c.evenTrusted} {
				compiled, err := Compile(t.Context(), project)
				if (err == nil) != c.builds || strings.Contains(explain(err), "CANARY") {
					t.Fatalf("trusted %v: %s", project.Trusted, explain(err))
				}
				if err == nil && bytes.Contains(bytes.Join(slices.Collect(maps.Values(compiled.Generated)), nil), []byte("CANARY")) {
					t.Errorf("trusted %v: the canary is in the pack", project.Trusted)
				}
			}
		})
	}
}

func TestErrorsSayWhereAndWhatToDo(t *testing.T) {
	for source, want := range map[string][]string{
		`import { exec } from "node:child_process"; exec()`:    {"evals/a.eval.ts:2:22", "t.sandbox.runCommand"},
		`import https from "https"; https.get()`:               {"evals/a.eval.ts:2:19", "t.send"},
		`require("dns/promises")`:                              {"evals/a.eval.ts:2:9", "t.send"},
		`await import("node:sqlite")`:                          {"evals/a.eval.ts:2:14", "part of Node"},
		`import { rmSync } from "node:fs"; rmSync()`:           {"evals/a.eval.ts:2:10", `in "node:fs"`, "reads its assets"},
		`import { include } from "wasmeval/expect"; include()`: {`in "wasmeval/expect"`, `"includes"`},
		`import "niceeval/expects"`:                            {"evals/a.eval.ts:2:8", `did you mean "niceeval/expect"`},
		`import "niceeval/adapter"`:                            {"--agent node:FILE"},
		`import "left-pad"`:                                    {"evals/a.eval.ts:2:8", "not installed", "npm"},
		`import "./absent"`:                                    {`cannot import "./absent"`},
		`import "./rows.csv"`:                                  {"loadCsv"},
		`import "needs-node"`:                                  {"node_modules/needs-node/index.js:1:8", "t.send"},
		`const a = ;`:                                          {"evals/a.eval.ts:2:11: Unexpected"},
	} {
		_, err := Compile(t.Context(), newProject(t, tree{
			"evals/a.eval.ts": "\n" + source, "evals/rows.csv": "a", "node_modules/needs-node/index.js": `import "net"`,
		}))
		for _, part := range want {
			if !strings.Contains(explain(err), part) || strings.Contains(explain(err), `"`+namespace+":") {
				t.Errorf("%s: got %s, want %q in it", source, explain(err), part)
			}
		}
	}
}

func TestDiscovery(t *testing.T) {
	for _, c := range []struct {
		project guest.Project
		want    []evalFile
	}{
		{guest.Project{Files: []string{"a.eval.ts", "b/c.eval.tsx", "d.ts", "workspace/e.eval.ts"}}, []evalFile{{"a", "a.eval.ts"}, {"b/c", "b/c.eval.tsx"}}},
		{guest.Project{Files: []string{"a.eval.ts", "evals/.next/x.eval.ts", "evals/b.eval.ts"}}, []evalFile{{"b", "evals/b.eval.ts"}}},
		{guest.Project{Only: "evals/x/b.eval.ts"}, []evalFile{{"x/b", "evals/x/b.eval.ts"}}},
		{guest.Project{Files: []string{"a.ts"}}, nil},
	} {
		if got, err := discover(c.project); !slices.Equal(got, c.want) || (err != nil) != (c.want == nil) {
			t.Errorf("%v: got %v, %v", c.project, got, err)
		}
	}
}
