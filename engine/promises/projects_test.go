package promises

import (
	"os"
	"strings"
)

const secret = "made-up-secret"

func script(body string) string {
	return `import { defineEval } from "wasmeval"; import { equals } from "wasmeval/expect";` +
		"\nexport default defineEval({ async test(t) { " + body + " } });\n"
}

func badScripts() map[string]hazard {
	scripted := func(want, body string) hazard {
		return func(d *desk) {
			d.write("project/bad.eval.ts", script(body))
			d.write("project/healthy.eval.ts", script(`t.check((await t.send("hello")).message, equals("hello"));`))
			d.warmUp()
			d.contains(want, "project", "--limit", "stack=46MiB")
		}
	}
	return map[string]hazard{
		"catching the end of its fuel":   scripted(outOfFuel, `for (;;) try { for (;;); } catch {}`),
		"catching the end of its memory": scripted(outOfMemory, `const kept = []; for (;;) try { kept.push(new ArrayBuffer(1 << 22)); } catch {}`),
		"endless recursion":              scripted(outOfStack, `const f = (n: number): number => f(n + 1) + 1; f(0);`),
		"recursion in the engine":        scripted(outOfStack, `JSON.parse("[".repeat(200000));`),
		"a regex that backtracks":        scripted(outOfFuel, `/(a+)+b/.test("a".repeat(60));`),
		"promises without end":           scripted(outOfFuel, `for (;;) await null;`),
		"timers without end":             scripted(outOfFuel, `await new Promise(() => setInterval(() => {}, 1e9));`),
		"a promise that never settles":   scripted("guest: ", `await new Promise(() => {});`),
		"a value that holds itself":      scripted("guest: |"+outOfStack, `const a: unknown[] = []; a.push(a); t.check(a, equals(1));`),
		"spoiling the built-ins":         scripted("guest: ", `JSON.stringify = JSON.parse = Array.prototype.push = () => { throw null; }; throw 1;`),
		"formatting for a locale":        scripted("guest: .*(Intl|locale)", `await t.send((1234.5).toLocaleString("de-DE"));`),
	}
}

// warmUp compiles the JavaScript engine, if the shared cache lacks it, outside the caps.
func (d *desk) warmUp() {
	most := d.most
	d.most = cost{hang, 2048 * mib}
	d.expect(0, "list", d.write("warm/a.eval.ts", script("")))
	d.most = most
}

func badProjects() map[string]hazard {
	// Beside the project is a file that no build may read.
	project := func(pattern string, files func(*desk) map[string]string) hazard {
		return func(d *desk) {
			d.write("outside.txt", secret)
			d.write("project/a.eval.ts", script(""))
			for name, text := range files(d) {
				if target, isLink := strings.CutPrefix(text, "-> "); isLink {
					d.check(os.Remove(d.path(d.write("project/"+name, ""))))
					d.check(os.Symlink(target, d.path("project/"+name)))
				} else {
					d.write("project/"+name, text)
				}
			}
			d.warmUp()
			d.refuses(pattern, d.runArgs("project")...)
		}
	}
	holding := func(pairs ...string) func(*desk) map[string]string {
		return func(*desk) map[string]string {
			files := map[string]string{}
			for i := 0; i < len(pairs); i += 2 {
				files[pairs[i]] = pairs[i+1]
			}
			return files
		}
	}
	source := func(text func(*desk) string) func(*desk) map[string]string {
		return func(d *desk) map[string]string { return map[string]string{"a.eval.ts": text(d)} }
	}
	imports := func(specifier string) string { return `import text from "` + specifier + `"; throw new Error(text);` }
	loads := func(path string) string {
		return `import { loadText } from "wasmeval/loaders"; throw new Error(await loadText("` + path + `"));`
	}
	sparse := func(name string) func(*desk) map[string]string {
		return func(d *desk) map[string]string {
			d.check(os.Truncate(d.path(d.write("project/"+name, "")), 8<<30))
			return nil
		}
	}
	const cannotImport, tooCostly = "cannot import", "bundl"
	return map[string]hazard{
		"importing from above": project(cannotImport, holding("a.eval.ts", imports("../outside.txt"))),
		"importing by full path": project(cannotImport, func(d *desk) map[string]string {
			return map[string]string{"a.eval.ts": imports(d.path("outside.txt"))}
		}),
		"importing through a link":   project(cannotImport, holding("a.eval.ts", imports("./in.txt"), "in.txt", "-> ../outside.txt")),
		"importing a linked package": project(cannotImport, holding("a.eval.ts", imports("up/outside.txt"), "node_modules/up", "-> ../..")),
		"a package that links to .env": project(cannotImport, holding(
			"a.eval.ts", imports("p/a.txt"), ".env", "KEY="+secret, "node_modules/p/a.txt", "-> ../../.env")),
		"a package whose main is outside": project(cannotImport, holding(
			"a.eval.ts", imports("p"), "node_modules/p/package.json", `{"main":"../../../outside.txt"}`)),
		"an alias that leads outside": project(cannotImport, holding(
			"a.eval.ts", imports("up"), "tsconfig.json", `{"compilerOptions":{"paths":{"up":["../outside.txt"]}}}`)),
		"an import that names itself": project(cannotImport, holding("a.eval.ts", imports("#a"), "package.json", `{"imports":{"#a":"#a"}}`)),
		"loading from above":          project("outside the project", holding("a.eval.ts", loads("../outside.txt"))),
		"loading through a link":      project("cannot be packed", holding("a.eval.ts", loads("in.txt"), "in.txt", "-> ../outside.txt")),
		"loading .env":                project("secret", holding("a.eval.ts", loads(".env"), ".env", "KEY="+secret)),
		"packing from above":          project("matches no file", holding("pack.yaml", `assets: ["../*"]`)),
		"a glob that doubles": project("glob", holding(
			"pack.yaml", `assets: ["`+strings.Repeat("{a,a}", 60)+`b"]`, strings.Repeat("a", 61), "")),
		"a billion laughs in pack.yaml": project("aliases", holding("pack.yaml", "a: &a [x,x,x,x,x,x,x,x]\n"+each(20, func(i int) string {
			return string(rune('b'+i)) + ": &" + string(rune('b'+i)) + " " + list(8, "*"+string(rune('a'+i))) + "\n"
		}))),
		"a pack.yaml of 8 GiB": project("pack.yaml", sparse("pack.yaml")),
		"a script of 8 GiB":    project("a.eval.ts", sparse("a.eval.ts")),
		"an asset of 8 GiB":    project("exceed the limit", sparse("workspace/a")),
		"deep brackets":        project(tooCostly, source(func(d *desk) string { return "export default " + nested(d.scale(100_000, 30*mib)) })),
		"deep operators":       project(tooCostly, source(func(d *desk) string { return "export default " + strings.Repeat("!", d.scale(200_000, 4*mib)) + "0" })),
		"syntax that is parsed again and again": atFull(project(tooCostly, source(func(*desk) string {
			return "export default " + strings.Repeat("a ? (b) : c => ", 100) + "d" + strings.Repeat(" : e", 100)
		}))),
		"an endless top level": project("init-fuel limit", holding("a.eval.ts", "for (;;);\n"+script(""))),
		"a build script": func(d *desk) {
			d.write("project/Cargo.toml", "[package]\nname = \"a\"\n")
			d.write("project/build.rs", "fn main() {}")
			d.refuses("not trusted", d.runArgs("project")...)
		},
		"a config with a command": func(d *desk) {
			d.write("project/wasmeval.yaml", "agent: exec:touch ran\n")
			d.write("project/a.eval.ts", script(`await t.send("hello");`))
			d.warmUp()
			d.refuses("agent", "run", "project")
			if _, err := os.Stat(d.path("project/ran")); err == nil {
				d.Error("the config's command ran")
			}
		},
	}
}
