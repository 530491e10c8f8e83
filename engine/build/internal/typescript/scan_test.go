package typescript

import (
	"slices"
	"strings"
	"testing"
)

func TestRefs(t *testing.T) {
	files := []string{"data/a.json", "data/b.json", "evals/fixture/x.ts", "evals/near.txt", "rows.csv", "src/index.ts"}
	// A "!" marks a certain ref.
	for source, want := range map[string]string{
		`loadJson("./data/a.json")`:                          "data/a.json!",
		`await loadCsv<Array<{ a: () => 1 }>>('absent.csv')`: "absent.csv!",
		"t.sendFile(`rows.csv`, 'look')":                     "rows.csv!",
		`try { loadJson("absent") } catch {}`:                "absent",
		`function loadJson(a) {}; loadJson("absent")`:        "",
		`readFileSync("absent.txt", "utf8")`:                 "absent.txt",
		`const names = ["rows.csv", "near.txt", "other"]`:    "rows.csv evals/near.txt",
		"loadJson(`data/${name}.json`)":                      "data!",
		`loadJson("data/" + name)`:                           "data!",
		`join(import.meta.dirname, "..", "data", "a.json")`:  "data/a.json",
		`join("data", name, "x.json")`:                       "data!",
		`new URL("./near.txt", import.meta.url)`:             "evals/near.txt",
		`sandbox.uploadDirectory("fixture", "src")`:          "evals/fixture!",
		`readdirSync("data")`:                                "data!",

		`// loadJson("absent")` + "\n" + `/* "rows.csv" */`: "",
		`t.send('call loadJson("absent")')`:                 "",
		`x = /"/; y = a / b; loadJson("absent"); z = c / d`: "absent!",
		`x = a! / 2; y = !/'/.test(a); loadJson('absent')`:  "absent!",
		`@decorated class A { b = "rows.csv" }`:             "rows.csv",
		`import a from "../data/a.json"`:                    "",

		// A word is not taken for a folder, and a path in the sandbox is not one of the project's.
		`t.send("src"); a.join("/"); resolve(".."); b("./")`:           "",
		`t.sandbox.runCommand("ls", ["src/"]); includes("./src")`:      "",
		`t.sandbox.readFile("src/index.ts"); sandbox.file("rows.csv")`: "",
		`sandbox.writeFiles({ "src/index.ts": await loadText("a") })`:  "a!",
		`sandbox.uploadFile("b", readFileSync("rows.csv"))`:            "rows.csv",
	} {
		var got []string
		for _, ref := range scan("evals/a.eval.ts", source).refs(files) {
			got = append(got, ref.Path+map[bool]string{true: "!"}[ref.Certain])
		}
		if got := strings.Join(slices.Compact(got), " "); got != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestRefsHaveLines(t *testing.T) {
	refs := scan("a.ts", "/*\n*/ `\n${1}`;\r\nloadJson('a')").refs(nil)
	if len(refs) != 1 || refs[0].Line != 4 || refs[0].From != "a.ts" {
		t.Errorf("got %+v, want one at a.ts:4", refs)
	}
}

func TestNeedsFollowTheHelpersThatAnEvalNames(t *testing.T) {
	needs := compile(t, newProject(t, tree{
		"lib/deep.ts": `export const shell = (t) => t.sandbox.runShell("true");`,
		"lib/help.ts": `import { shell } from "./deep";
			export async function build(t) { const twice = 2; await shell(t); }
			export function grade(t) { t.judge.rubric([]); }
			export const greet = (t) => t.send("hi");`,
		"evals/builds.eval.ts": `import { build } from "../lib/help"; export default { test: build };`,
		"evals/grades.eval.ts": `import { grade as mark } from "../lib/help"; export default { test: mark };`,
		"evals/greets.eval.ts": `import { greet } from "../lib/help"; export default { test: greet, grade: row.build };`,
	})).Needs
	for name, want := range map[string]string{"builds": "sandbox", "grades": "judge", "greets": ""} {
		if got := strings.Join(needs["evals/"+name+".eval.ts"], " "); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestNeeds(t *testing.T) {
	for source, want := range map[string]string{
		`t.judge.autoevals.closedQA("a"); t.sandbox.runShell("b")`: "judge sandbox",
		"setup: (sandbox) => sandbox\n.writeFiles({})":             "sandbox",
		`const box = t.sandbox`:                                    "sandbox",
		`turn.judge.rubric([])`:                                    "judge",
		`// t.judge.rubric([])` + "\n" + `"t.sandbox.file(a)"`:     "",
		`t.send(row.judge.rubric); row.sandbox.name()`:             "",
	} {
		if got := strings.Join(scan("a.ts", source).needs(), " "); got != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}
