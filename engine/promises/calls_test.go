package promises

import (
	"fmt"
	"strings"
)

const tooManyCalls = "quota: .*host-calls"

func flood(function, request string) func(*guest) code {
	return func(g *guest) code { return forever(g.ask(function, request)) }
}

func once(function, request string) func(*guest) code {
	return func(g *guest) code { return g.ask(function, request) }
}

func badCalls() map[string]hazard {
	return map[string]hazard{
		"a flood of logs":         attempt(tooManyCalls, flood("log", `{"text":"x"}`)),
		"a flood of sends":        attempt("quota: .*sends", flood("send", `{"op":"send","wait":true,"text":"x"}`)),
		"a flood of assertions":   attempt(tooManyCalls, flood("check", `{"op":"reserve"}`)),
		"a flood of misses":       attempt(tooManyCalls, flood("asset", `{"op":"read","path":"none"}`)),
		"a flood of nonsense":     attempt("guest: .*not JSON", flood("check", "\xff\x00")),
		"a flood of misspellings": attempt("guest: unknown key", flood("check", `{"`+strings.Repeat("k", 200)+`":1}`)),
		"sends that nobody awaits": attempt("quota: .*sends", func(g *guest) code {
			return each(300, func(i int) code { return g.ask("send", fmt.Sprintf(`{"op":"send","session":%d,"text":"x"}`, i)) })
		}),
		"waiting for nothing": attempt("guest: .*no such operation", flood("wait", `{}`)),
		"one file sent many times": attempt(outOfFuel+"|quota: .*message-bytes", func(g *guest) code {
			g.asset("a.png", strings.Repeat("x", mib))
			return g.ask("send", `{"op":"send","wait":true,"files":`+list(10_000, `"a.png"`)+`}`)
		}),
		"a request of 4 GiB":    attempt("quota: .*message-bytes", func(g *guest) code { return g.call("check", 0, -1) }),
		"a request past memory": attempt(outOfBounds, func(g *guest) code { return g.call("check", 1<<30, 2) }),
		"deep JSON":             attempt("guest: .*nested", once("check", `{"op":"value","value":`+nested(200_000)+`}`)),
		"wide JSON": attempt("quota: ", func(g *guest) code {
			return g.match(list(g.scale(1, 20)*mib, "0"), `{"kind":"isDefined"}`)
		}),
		"a path out of the pack": attempt("passed", func(g *guest) code {
			g.write("../outside.txt", "secret")
			reply := g.value("asset", g.place(`{"op":"stat","path":"../outside.txt"}`), len(`{"op":"stat","path":"../outside.txt"}`))
			return join(trapUnless(reply, len(`{"kind":"none"}`)), g.say("hello"))
		}),
		"a sandbox without the grant": attempt("denied: .*sandbox", once("sandbox", `{"op":"shell","script":"true","wait":true}`)),
		"a judge of its own choosing": attempt("(denied|judge|guest): .*judge", once("judge", `{"method":"closedQA","reference":"?","on":"x","judge":"openai:x"}`)),
		"reporting from an eval":      attempt("guest: report cannot", once("report", `{"op":"write","path":"x","content":"x"}`)),
		"claiming to be out of fuel":  attempt("guest: .*error code", once("check", `{"op":"error","code":"fuel","message":"x"}`)),
	}
}

func costlyMatchers() map[string]hazard {
	// endlessly matches a value that is as large as the limits allow.
	endlessly := func(want string, parts func(g *guest) (value, matcher string)) hazard {
		return attempt(want, func(g *guest) code { return forever(g.match(parts(g))) })
	}
	regex := func(source string) string { return `{"kind":"matches","expected":{"$regex":` + quote(source) + `}}` }
	schema := func(text string) string { return `{"kind":"jsonSchema","schema":` + text + `}` }
	letters := func(letter string, n int) string { return quote(strings.Repeat(letter, n)) }
	distinct := func(n int, format string) string {
		return "[" + each(n, func(i int) string { return fmt.Sprintf(format+",", i) }) + "null]"
	}
	const exhausted = outOfFuel + "|quota: "
	return map[string]hazard{
		"a regex that backtracks elsewhere": attempt("failed", func(g *guest) code { return g.match(letters("a", 50_000), regex(`(a+)+b`)) }),
		"a regex with many live states": endlessly(outOfFuel, func(g *guest) (string, string) {
			return letters("a", g.scale(2_000, 200_000)), regex(`(?:[ab]?){500}[ab]{400}c`)
		}),
		"a regex over Unicode classes": endlessly(outOfFuel, func(g *guest) (string, string) {
			return letters("語", g.scale(2_000, 200_000)), regex(`\pL{200}c`)
		}),
		"a regex that folds wide ranges": endlessly(outOfFuel, func(*guest) (string, string) {
			return `"a"`, regex(`(?i)` + strings.Repeat(`[B-\x{1e942}]`, 10) + `a{1000}b{1000}`)
		}),
		"a regex of nested repeats": endlessly("guest: .*regexp", func(*guest) (string, string) { return `"a"`, regex(`((a{1000}){1000}){1000}`) }),
		"a long edit distance": endlessly(outOfFuel, func(g *guest) (string, string) {
			n := g.scale(2_000, 40_000)
			return letters("ab", n/2), `{"kind":"similarity","expected":` + letters("cd", n/2) + `}`
		}),
		"a huge edit distance": endlessly(outOfFuel, func(*guest) (string, string) {
			return letters("a", mib), `{"kind":"similarity","expected":` + letters("b", mib) + `}`
		}),
		"a schema that doubles": endlessly(outOfFuel, func(*guest) (string, string) {
			steps := each(60, func(i int) string {
				return fmt.Sprintf(`"%d":{"allOf":[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[2]d"}]},`, i, i+1)
			})
			return "1", schema(`{"$ref":"#/$defs/0","$defs":{` + steps + `"60":{}}}`)
		}),
		"a schema that is its own reference": endlessly("guest: ", func(*guest) (string, string) { return "1", schema(`{"$ref":"#"}`) }),
		"a schema that names a file": endlessly("guest: .*not in the schema", func(g *guest) (string, string) {
			return "1", schema(`{"$ref":` + quote("file://"+g.path(g.write("schema.json", "{}"))) + `}`)
		}),
		"a schema of unknown words": endlessly(exhausted, func(*guest) (string, string) {
			return "1", schema("{" + each(5_000, func(i int) string { return fmt.Sprintf(`"x-%029d":0,`, i) }) + `"title":""}`)
		}),
		"unique items": endlessly(exhausted, func(g *guest) (string, string) {
			return distinct(g.scale(10_000, 200_000), "[%d]"), schema(`{"uniqueItems":true}`)
		}),
		"a vast exponent": endlessly(exhausted+"|guest: ", func(*guest) (string, string) { return "1e999999999", schema(`{"multipleOf":7e-999999999}`) }),
		"a number of a million digits": endlessly(exhausted+"|guest: ", func(*guest) (string, string) {
			return strings.Repeat("7", mib), schema(`{"multipleOf":` + strings.Repeat("3", mib/2) + `}`)
		}),
		"large sets": endlessly(exhausted, func(g *guest) (string, string) {
			n := g.scale(5_000, 100_000)
			return `{"$set":` + distinct(n, "[%d]") + `}`, `{"kind":"equals","expected":{"$set":` + distinct(n, "[%d.0]") + `}}`
		}),
		"a near miss at every place": endlessly(exhausted, func(*guest) (string, string) {
			return letters("a", mib), `{"kind":"includes","stripComments":true,"expected":` + quote(strings.Repeat("a", mib/2)+"b") + `}`
		}),
	}
}

func costlyData() map[string]hazard {
	count := func(want, path string, text func(*guest) string) hazard {
		return attempt(want, func(g *guest) code {
			g.asset(path, text(g))
			return g.ask("asset", `{"op":"count","path":"`+path+`"}`)
		})
	}
	// hoard has each of several evals parse a file that is within every limit by itself.
	hoard := func(files int, extension string, text func(*guest) string) hazard {
		return func(d *desk) {
			g := newGuest(d, false).beside(nil)
			contents := text(g)
			for i := range files {
				path := fmt.Sprint(i, extension)
				g.asset(path, contents)
				g.eval(entry(string(rune('A'+i%26))+path), g.ask("asset", `{"op":"count","path":"`+path+`"}`))
			}
			d.refuses("data sets", d.runArgs(g.save(), "--out", "run")...)
			// Which file was one too many depends on timing, so no verdict may rest on that.
			for _, result := range d.results("run") {
				if result.Error != nil && strings.Contains(result.Error.Message, "data sets") {
					d.Errorf("%s is recorded as %v", result.ID, result.Error)
				}
			}
		}
	}
	return map[string]hazard{
		"a billion laughs": count("guest: .*aliases", "a.yaml", func(*guest) string {
			return "- &0 lol\n" + each(30, func(i int) string { return fmt.Sprintf("- &%d [*%d, *%[2]d]\n", i+1, i) })
		}),
		"deep YAML": count("guest: a.yaml", "a.yaml", func(*guest) string { return nested(500_000) }),
		"deep JSON": count("guest: a.json", "a.json", func(*guest) string { return nested(500_000) }),
		"a long header over short rows": count("guest: .*column names", "a.csv", func(*guest) string {
			return strings.Repeat("h", mib/8) + "\n" + strings.Repeat("1\n", 100_000)
		}),
		"too many rows":  count("guest: .*million rows", "a.jsonl", func(g *guest) string { return strings.Repeat("1\n", g.scale(5, 120)*mib) }),
		"too many cells": count("guest: .*too large", "a.csv", func(g *guest) string { return strings.Repeat(",", g.scale(17, 250)*mib) }),
		"an asset that unpacks to more than it says": func(d *desk) {
			g := newGuest(d, false)
			g.beside(g.ask("asset", `{"op":"read","path":"a"}`))
			module, bomb := g.module(), frame("", 'x', 8<<30)
			manifest := fmt.Sprintf(`{"format":1,"name":"x","assets":[{"path":"a","size":9,"packed":%d}],%s`, len(bomb), g.listing[1:])
			d.contains("guest: .*does not unpack", d.write("pack.wasm", forged(module, manifest, bomb)))
		},
		"many broken files": func(d *desk) {
			g := newGuest(d, false)
			g.beside(each(500, func(i int) code {
				g.asset(fmt.Sprint(i, ".yaml"), "{")
				return g.ask("asset", fmt.Sprintf(`{"op":"count","path":"%d.yaml"}`, i))
			}))
			d.refuses("data sets", d.runArgs(g.save())...)
		},
		"many dense YAML files":   atFull(hoard(26, ".yaml", func(*guest) string { return list(1_900_000, "1") })),
		"many files of tiny rows": atFull(hoard(26, ".jsonl", func(*guest) string { return strings.Repeat("1\n", 3_900_000) })),
		"many tables that swell": atFull(hoard(26, ".csv", func(*guest) string {
			return strings.Repeat("h", 50) + "\n" + strings.Repeat("1\n", 3_900_000)
		})),
		"the largest table": atFull(attempt("passed", func(g *guest) code {
			g.asset("a.tsv", "a\tb\tc\td\n"+strings.Repeat(strings.Repeat("some plain text\t", 3)+"1\n", 3_900_000))
			return join(g.ask("asset", `{"op":"count","path":"a.tsv"}`), g.say("hello"))
		})),
	}
}

func badSourceMaps() map[string]hazard {
	located := func(sourceMap func(*guest) string) hazard {
		return attempt("quota: .*(host-calls|record-bytes)", func(g *guest) code {
			g.asset("a.map", sourceMap(g))
			g.manifest.SourceMaps = map[string]string{"a": "a.map"}
			return forever(g.ask("check", `{"op":"reserve","loc":"`+strings.Repeat("a:1:1 ", 80)+`"}`))
		})
	}
	return map[string]hazard{
		"not JSON":              located(func(*guest) string { return "\x00" }),
		"an index out of range": located(func(*guest) string { return `{"version":3,"sources":[],"mappings":"AggggBAA"}` }),
		"a null section":        located(func(*guest) string { return `{"version":3,"sections":[{"map":null}]}` }),
		"a long root for many sources": located(func(*guest) string {
			return `{"version":3,"sourceRoot":"` + strings.Repeat("r", mib) + `","sources":` + list(100_000, `"s"`) + `,"mappings":"AAAA"}`
		}),
		"many sections": located(func(*guest) string {
			return `{"version":3,"sections":` + list(200_000, `{"offset":{"line":9},"map":{"mappings":";"}}`) + `}`
		}),
		"a long name": located(func(*guest) string {
			return `{"version":3,"sources":["s"],"names":["` + strings.Repeat("n", 4*mib) + `"],"mappings":"AAAAA"}`
		}),
		"millions of lines": located(func(g *guest) string {
			return `{"version":3,"sources":["s"],"mappings":"` + strings.Repeat("A;", g.scale(1, 7)*mib) + `"}`
		}),
	}
}
