package ts_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/guest-sdk/ts"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

// In these pages, a block with a title is a file of one project.
var block = regexp.MustCompile("(?ms)^```(\\w+)(?: title=\"([^\"]+)\")?\n(.*?)^```$")

func documentedFiles(t *testing.T, keep func(text string) bool) map[string]string {
	files := filesIn(t, "docs/authoring.md", "docs/api.md", "docs/niceeval.md")
	maps.DeleteFunc(files, func(name, text string) bool { return strings.HasSuffix(name, ".eval.ts") && !keep(text) })
	return files
}

func filesIn(t *testing.T, pages ...string) map[string]string {
	files := map[string]string{}
	for _, page := range pages {
		text, err := os.ReadFile(filepath.Join(testenv.Root(t), page))
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range block.FindAllStringSubmatch(strings.ReplaceAll(string(text), "\r\n", "\n"), -1) {
			language, name, body := found[1], found[2], found[3]
			if name == "" && language == "ts" || files[name] != "" {
				t.Errorf("%s has an example without a title of its own:\n%s", page, body)
			}
			if name != "" {
				files[name] = body
			}
		}
	}
	return files
}

func TestDocumentedExamplesPass(t *testing.T) {
	t.Parallel()
	usesSandbox := func(text string) bool { return strings.Contains(text, "sandbox.") }
	usesZod := func(text string) bool { return strings.Contains(text, `"zod"`) }
	check := func(t *testing.T, dir string, args ...string) {
		_, attempts := run(t, dir, append(args, "--agent", "demo", "--judge", "openai:judge", "--strict")...)
		allPass(t, attempts)
	}
	t.Run("plain", func(t *testing.T) {
		check(t, project(t, documentedFiles(t, func(text string) bool { return !usesSandbox(text) && !usesZod(text) })))
	})
	t.Run("README", func(t *testing.T) {
		readme := filesIn(t, "README.md")
		for name, text := range readme {
			check(t, project(t, map[string]string{name: text}))
		}
		if len(readme) == 0 {
			t.Error("the README has no example")
		}
	})
	t.Run("zod", func(t *testing.T) {
		dir := project(t, documentedFiles(t, usesZod))
		installZod(t, dir)
		check(t, dir)
	})
	t.Run("sandbox", func(t *testing.T) {
		needSandbox(t)
		check(t, project(t, documentedFiles(t, usesSandbox)), "--allow", "sandbox")
	})
}

func TestEditorFilesTypeTheExamples(t *testing.T) {
	t.Parallel()
	files := documentedFiles(t, func(string) bool { return true })
	for name, text := range ts.EditorFiles() {
		files[name] = string(text)
	}
	files["mistakes.ts"] = `
		import { defineEval } from "niceeval";
		import { all, includes, satisfies } from "niceeval/expect";
		// @ts-expect-error
		import { exec } from "node:child_process";
		defineEval({ async test(t) {
			// @ts-expect-error
			t.send("a").message;
			// @ts-expect-error
			t.notEvent("eror");
			// @ts-expect-error
			t.calledTool("a", { inptu: {} });
			// @ts-expect-error
			t.check(1, satisfies((text: string) => text.length));
			t.check(t.sandbox.file("a"), satisfies((text: string) => text.length));
			t.check(t.reply, all(includes("a"), satisfies((text) => text.length)));
			t.check((await t.send("a")).data, satisfies((data) => data.total));
			t.check(Promise.resolve(1), includes("a"));
		} });`
	dir := project(t, files)
	installZod(t, dir)
	tsc := exec.CommandContext(t.Context(), testenv.Need(t, "node"), filepath.Join(testenv.NodeModules(t), "typescript", "bin", "tsc"), "-p", dir)
	if output, err := tsc.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
