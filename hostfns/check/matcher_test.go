package check_test

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/check"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

func newScorer() *check.Scorer {
	return &check.Scorer{Tank: limits.NewTank(limits.Limits{limits.Fuel: 200_000_000})}
}

func decode[T any](t *testing.T, json string) *T {
	t.Helper()
	var decoded T
	if err := wire.UnmarshalStrict([]byte(json), &decoded); err != nil {
		t.Fatalf("%.200s: %v", json, err)
	}
	return &decoded
}

func match(t *testing.T, matcher, value string) (check.Score, error) {
	t.Helper()
	scorer, m, v := newScorer(), decode[check.Matcher](t, matcher), decode[check.Value](t, value)
	scorer.PrepareMatcher(m)
	if err := cmp.Or(scorer.Err(), v.Resolve()); err != nil {
		return check.Score{}, err
	}
	return scorer.Match(m, v), scorer.Err()
}

func expecting(kind, expected string) string {
	return `{"kind":"` + kind + `","expected":` + expected + `}`
}
func equals(expected string) string   { return expecting("equals", expected) }
func includes(expected string) string { return expecting("includes", expected) }
func schema(json string) string       { return `{"kind":"jsonSchema","schema":` + json + `}` }

func of(kind string, matchers ...string) string {
	return `{"kind":"` + kind + `","matchers":[` + strings.Join(matchers, ",") + `]}`
}

const undefined = `{"$undefined":true}`

func TestScores(t *testing.T) {
	const nearThree = `{"kind":"closeTo","expected":0.3,"tolerance":0.1}`
	for _, c := range []struct {
		name, matcher, value string
		want                 float64
	}{
		{"5 is not 25", equals("5"), "25", 0},
		{"-5 is not 5", equals("-5"), "5", 0},
		{"5 is not its text", equals("5"), `"5"`, 0},
		{"numbers compare as numbers", equals("[100, 0, 0.1]"), "[1.0e2, -0.0, 0.10000000000000001]", 1},
		{"big integers keep their digits", equals("9007199254740993"), "9007199254740992", 0},
		{"a bigint is a number", equals(`{"$bigint":"9007199254740993"}`), "9007199254740993", 1},
		{"a huge exponent costs nothing", equals("1e999999999999"), "10e999999999998", 1},
		{"NaN equals NaN", equals(`{"$number":"NaN"}`), `{"$number":"NaN"}`, 1},
		{"dates compare by time", equals(`{"$date":1}`), `{"$date":2}`, 0},
		{"key order does not matter", equals(`{"a":1,"b":2,"c":3,"d":4,"e":5,"f":6,"g":7,"h":8,"i":9}`), `{"i":9,"h":8,"g":7,"f":6,"e":5,"d":4,"c":3,"b":2,"a":0,"a":1}`, 1},
		{"an undefined key counts", equals(`{}`), `{"a":` + undefined + `}`, 0},
		{"sets compare by contents", equals(`{"$set":[1,{"a":1,"b":2}]}`), `{"$set":[{"b":2,"a":1},1.0]}`, 1},
		{"different sets differ", equals(`{"$set":["ab","c"]}`), `{"$set":["a","bc"]}`, 0},
		{"different maps differ", equals(`{"$map":[[1,2]]}`), `{"$map":[[2,1]]}`, 0},
		{"a literal is not a tag", equals(`{"$literal":{"$date":1}}`), `{"$date":1}`, 0},
		{"an object is searched as JSON", includes(`"\"a\":1"`), `{"a": 1}`, 1},
		{"excludes sees into objects", expecting("excludes", `"secret"`), `{"a":["secret"]}`, 0},
		{"excludes fails on undefined", expecting("excludes", `"x"`), undefined, 0},
		{"excludes fails on null", expecting("excludes", `"x"`), "null", 0},
		{"comments are stripped", `{"kind":"excludes","expected":"todo","stripComments":true}`, `"a /* todo\n */ b // todo\nc"`, 1},
		{"code between comments stays", `{"kind":"includes","expected":"b \nc","stripComments":true}`, `"/* x */ b // y\nc /* z */"`, 1},
		{"a regular expression matches", expecting("matches", `{"$regex":"(?i)^a+$"}`), `"aAa"`, 1},
		{"similarity is edit distance", expecting("similarity", `"kitten"`), `"sitting"`, 4.0 / 7},
		{"similarity counts UTF-16 units", expecting("similarity", `"a😀"`), `"a😁"`, 2.0 / 3},
		{"two empty texts are alike", expecting("similarity", `""`), `""`, 1},
		{"closeness is decimal", nearThree, "0.4", 1},
		{"closeness has an edge", nearThree, "0.40001", 0},
		{"closeness reads a bare number", nearThree, `" 0.25\n"`, 1},
		{"closeness does not search prose", nearThree, `"about 0.3"`, 0},
		{"zero is defined", `{"kind":"isDefined"}`, "0", 1},
		{"null is not defined", `{"kind":"isDefined"}`, "null", 0},
		{"isTrue is strict", `{"kind":"isTrue"}`, `"true"`, 0},
		{"isFalse is strict", `{"kind":"isFalse"}`, "0", 0},
		{"a command succeeds with 0", `{"kind":"commandSucceeded"}`, `{"exitCode":0}`, 1},
		{"not turns a miss into a pass", of("not", includes(`"x"`)), `"a"`, 1},
		{"not of no text fails", of("not", includes(`"x"`)), undefined, 0},
		{"not of no number fails", of("not", nearThree), `"many"`, 0},
		{"not of no command fails", of("not", `{"kind":"commandSucceeded"}`), `"ok"`, 0},
		{"not of no value to validate fails", of("not", schema("false")), undefined, 0},
		{"not of any of something unmeasured fails", of("not", of("any", equals("1"), includes(`"x"`))), undefined, 0},
		{"any needs one", of("any", includes(`"x"`), includes(`"a"`)), `"a"`, 1},
		{"all needs each", of("all", includes(`"x"`), includes(`"a"`)), `"a"`, 0},
		{"a part has its threshold", of("all", `{"kind":"similarity","expected":"abcd","threshold":0.8}`), `"abcx"`, 0},
		{"a format is checked", schema(`{"format":"email"}`), `"Ada <ada@example.com>"`, 0},
		{"a format may be met", schema(`{"prefixItems":[{"format":"email"},{"format":"date-time"},{"format":"colour"}]}`), `["ada@example.com","2024-01-02T03:04:05.6Z","x"]`, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			if score, err := match(t, c.matcher, c.value); err != nil || math.Abs(score.Value-c.want) > 1e-12 {
				t.Errorf("got %+v, %v; want %v", score, err, c.want)
			}
		})
	}
}

func TestAMissingFileMeetsNothing(t *testing.T) {
	for _, matcher := range []string{expecting("excludes", `"x"`), of("not", includes(`"x"`)), of("not", equals(`"x"`)), equals(`""`)} {
		scorer, m, missing := newScorer(), decode[check.Matcher](t, matcher), check.Absent("no file a.txt")
		scorer.PrepareMatcher(m)
		if score := scorer.Match(m, &missing); score.Value != 0 || score.Actual != "no file a.txt" {
			t.Errorf("%s: got %+v", matcher, score)
		}
	}
}

func TestMissesExplainThemselves(t *testing.T) {
	long := strings.Repeat("é", 5000)
	for _, c := range [][3]string{
		{equals(`{"a":[1,{"b c":2}]}`), `{"a":[1,{"b c":3}]}`, `at $.a[1]["b c"]: expected 2, got 3`},
		{equals(`{"a":1}`), `{}`, "$.a is missing; expected 1"},
		{equals(`[1]`), `[1,2]`, "$[1] is not expected; got 2"},
		{equals(`"` + long + `x"`), `"` + long + `y"`, "near byte 10000"},
		{includes(`"42"`), `"` + long + `41"`, `éé41"`},
		{`{"kind":"commandSucceeded"}`, `{"exitCode":2,"stderr":"no such file\n"}`, "exit code 2: no such file"},
		{schema(`{"items":{"required":["id"]}}`), `[{"id":1},{}]`, `$[1] lacks the property "id"`},
		{schema(`{"properties":{"n":{"maximum":3}}}`), `{"n":4}`, "at $.n: 4 does not meet maximum: 3"},
		{schema(`{"additionalProperties":false}`), `{"n":4}`, "$.n is not allowed"},
		{of("all", includes(`"a"`), equals(`"b"`)), `"a"`, "equals failed"},
	} {
		score, err := match(t, c[0], c[1])
		shown := score.Expected + "\n" + score.Actual + "\n" + score.Detail
		if err != nil || score.Expected == "" || score.Actual == "" || len(shown) > 2000 || strings.Contains(shown, "\ufffd") || !strings.Contains(shown, c[2]) {
			t.Errorf("got %.3000s, %v; want %s", shown, err, c[2])
		}
	}
}

func TestRefusals(t *testing.T) {
	blowUp := `"d0":false`
	for i := 1; i <= 60; i++ {
		blowUp += fmt.Sprintf(`,"d%d":{"anyOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i-1)
	}
	for _, c := range [][3]string{
		{includes("5"), `"25"`, "needs a string"},
		{expecting("matches", `{"type":"string"}`), `""`, "needs a string"},
		{expecting("matches", `{"$regex":"a(?=b)"}`), `""`, "regexp"},
		{`{"kind":"include"}`, `""`, "no matcher"},
		{of("all"), `""`, "0 matchers"},
		{`{"kind":"closeTo","expected":1}`, "1e999999999", "digits"},
		{equals("1"), `[{"$file":"a"}]`, "whole value"},
		{schema(`{"$ref":"https://example.com/schema.json"}`), "1", "not in the schema"},
		{schema(`{"$ref":"file:///schema.json"}`), "1", "not in the schema"},
		{schema(`{"$ref":"#"}`), "1", "without end"},
		{schema(`{"type":"strnig"}`), "1", "type cannot be"},
		{schema(`{"requireds":["a"]}`), "{}", "unknown keyword"},
		{schema(`{"$defs":{` + blowUp + `},"$ref":"#/$defs/d60"}`), "1", "fuel"},
		{includes(`{"$regex":"(a?){1000}b"}`), `"` + strings.Repeat("a", 1e5) + `"`, "fuel"},
		{includes(`{"$regex":"` + strings.Repeat("a{1000}", 300) + `"}`), `""`, "too large"},
		{includes(`{"$regex":"(?i)` + strings.Repeat(`[B-\\x{1e000}]`, 100) + `"}`), `""`, "fuel"},
	} {
		if score, err := match(t, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.200s: got %+v, %v; want %s", c[0], score, err, c[2])
		}
	}
}

func TestDiffAssertions(t *testing.T) {
	changes := []record.Change{
		{Path: "new.go", Kind: "added", After: "fresh"}, {Path: "old.go", Kind: "deleted", Before: "stale"}, {Path: "a.png", Kind: "added", Omitted: "binary"},
	}
	score := func(assertion string) (check.Score, error) {
		scorer, asserted := newScorer(), decode[check.Scoped](t, `{"assertion":`+assertion+`}`)
		scorer.PrepareScoped(asserted)
		return scorer.Assert(asserted, check.Evidence{Changes: changes}), scorer.Err()
	}
	for assertion, want := range map[string]float64{
		`"fileChanged","name":"new.go"`: 1, `"fileChanged","name":"old.go"`: 0, `"fileDeleted","name":"./old.go"`: 1, `"fileDeleted","name":"new.go"`: 0,
		`"notInDiff","pattern":{"$regex":"fr.sh"}`: 0, `"notInDiff","pattern":"old"`: 0, `"notInDiff","pattern":"stale"`: 1,
	} {
		if got, err := score(assertion); err != nil || got.Value != want {
			t.Errorf("%s: got %+v, %v", assertion, got, err)
		}
	}
	changes = append(changes, record.Change{Path: "big.txt", Kind: "modified", Omitted: "too large"})
	if _, err := score(`"notInDiff","pattern":"stale"`); err == nil {
		t.Error("a file that was not read passed notInDiff")
	}
}
