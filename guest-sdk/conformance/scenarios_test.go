package conformance

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

type scenario struct {
	Outcome       record.Outcome
	Assertions    string
	Code, Error   string
	SkipReason    string `yaml:"skipReason"`
	Log, Metadata string
	Tags          []string
	Located       bool
}

// runScenarios runs those under the given prefixes, checks them, and replays them.
func (o operator) runScenarios(language string, prefixes []string, flags ...string) finishedRun {
	o.Helper()
	var scenarios map[string]scenario
	decoder := yaml.NewDecoder(strings.NewReader(o.read("scenarios.yaml")))
	decoder.KnownFields(true)
	o.check(decoder.Decode(&scenarios))
	maps.DeleteFunc(scenarios, func(name string, _ scenario) bool {
		return !slices.Contains(prefixes, strings.Split(name, "/")[0])
	})

	address := serve(o.T)
	o.environ = append(o.environ, "OPENAI_BASE_URL="+address+"/v1", "OPENAI_API_KEY=unused")
	config := filepath.Join(o.dir, "judges.yaml")
	o.check(os.WriteFile(config, []byte("judge: openai:fair\njudges: {harsh: {spec: 'openai:harsh', selectable: true}}\n"), 0o600))
	finished := o.run(slices.Concat([]string{o.pack(language)}, prefixes, flags, []string{
		"--agent", address + "/agent", "--config", config, "--model", "m1", "--reasoning-effort", "low", "--flag", "tone=dry",
	})...)
	if got, want := slices.Sorted(maps.Keys(finished.attempts)), slices.Sorted(maps.Keys(scenarios)); !slices.Equal(got, want) {
		o.Errorf("ran %v\nwant %v", got, want)
	}
	for name, attempts := range finished.attempts {
		for _, attempt := range attempts {
			for _, problem := range o.differences(language, attempt, scenarios[name]) {
				o.Errorf("%s: %s", name, problem)
			}
		}
	}
	o.must("replay", finished.dir)
	return finished
}

func (o operator) differences(language string, got *record.Attempt, want scenario) (problems []string) {
	expect := func(what string, got, want any) {
		if fmt.Sprint(got) != fmt.Sprint(want) {
			problems = append(problems, fmt.Sprintf("%s is\n%v\nwant\n%v", what, got, want))
		}
	}
	expect("the outcome", got.Outcome, want.Outcome)
	expect("the reason for skipping", got.SkipReason, want.SkipReason)
	expect("the tags", got.Tags, want.Tags)
	expect("the metadata", string(got.Metadata), want.Metadata)
	if want.Log != "" {
		expect("the log", strings.TrimSpace(got.Evidence.Log), want.Log)
	}
	var places, lines []string
	if got.Error != nil {
		if !slices.Contains(strings.Split(want.Code, " or "), string(got.Error.Code)) || !strings.Contains(got.Error.Message, want.Error) {
			expect("the error", fmt.Sprint(got.Error.Code, ": ", got.Error.Message), want.Code+": …"+want.Error+"…")
		}
		places = append(places, got.Error.Stack)
	}
	wanted := strings.Split(strings.TrimSpace(want.Assertions), "\n")
	for i, assertion := range got.Assertions {
		line := describe(assertion)
		// JavaScript's regular expressions run in the guest; the other languages use the host's.
		if language == "ts" && i < len(wanted) && line == wanted[i]+" own" {
			line = wanted[i]
		}
		lines, places = append(lines, line), append(places, assertion.Loc)
	}
	expect("the assertions", strings.Join(lines, "\n"), strings.Join(wanted, "\n"))
	for _, place := range places {
		if want.Located && !strings.HasSuffix(o.sourceLine(language, place), "// located") {
			problems = append(problems, fmt.Sprintf("%q is not a line marked as located", place))
		}
	}
	return problems
}

func describe(a record.Assertion) string {
	words, usualScore := []string{"fail", a.Name}, 0.0
	if a.Passed {
		words[0], usualScore = "pass", 1
	}
	add := func(applies bool, word string) {
		if applies {
			words = append(words, word)
		}
	}
	add(a.Severity == record.Soft, "soft")
	if a.Threshold != nil {
		words = append(words, fmt.Sprintf(">=%g", *a.Threshold))
	}
	add(a.Score != usualScore, fmt.Sprintf("=%.3g", a.Score))
	add(a.Own, "own")
	add(a.Implicit, "implicit")
	add(a.Group != "", "["+a.Group+"]")
	return strings.Join(words, " ")
}

// sourceLine returns the line that the first location in text names.
func (o operator) sourceLine(language, text string) string {
	found := regexp.MustCompile(`([\w./-]+\.(?:go|ts|rs)):(\d+)`).FindStringSubmatch(text)
	if found == nil {
		return ""
	}
	number, _ := strconv.Atoi(found[2])
	return strings.Split(o.read("packs", language, found[1]), "\n")[number-1]
}

func TestScenarios(t *testing.T) {
	inEachLanguage(t, func(o operator, language string) {
		finished := o.runScenarios(language, []string{"core", "rows", "cases", "options", "judges"})
		if got, want := o.read(finished.dir, "reports", "tally.txt"), "rows/0000\nrows/0001\npassed equals\nfailed equals\n1 passed"; got != want {
			o.Errorf("the custom reporter wrote %q, want %q", got, want)
		}
		if got := o.read(finished.dir, "reports", "rows.xml"); strings.Count(got, "<testcase") != 2 {
			o.Errorf("the JUnit report should hold the two rows:\n%s", got)
		}
	})
}

func TestChoicesAreListed(t *testing.T) {
	inEachLanguage(t, func(o operator, language string) {
		built, err := pack.Open([]byte(o.read(o.pack(language))))
		o.check(err)
		entries := built.Manifest.Evals
		entry := entries[slices.IndexFunc(entries, func(entry pack.Entry) bool { return entry.ID == "choices" })]
		// TypeScript has no option for needs.
		if entry.Agent != "fast" || entry.Judge != "harsh" || slices.Contains(entry.Needs, "network") != (language != "ts") {
			o.Errorf("listed as %+v", entry)
		}
	})
}

func TestSandboxScenarios(t *testing.T) {
	testenv.Need(t, "bwrap")
	inEachLanguage(t, func(o operator, language string) {
		o.runScenarios(language, []string{"sandbox"}, "--allow", "sandbox")
	})
}

func TestWhatOnlyOneLanguageHas(t *testing.T) {
	inEachLanguage(t, func(o operator, language string) {
		if language != "ts" {
			o.runScenarios(language, []string{language})
		}
	})
}
