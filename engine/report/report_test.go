package report_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/wasmeval/wasmeval/engine/internal/runtest"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

type junitReport struct {
	Suite struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
		Skipped  int `xml:"skipped,attr"`
		Cases    []struct {
			Name    string `xml:"name,attr"`
			File    string `xml:"file,attr"`
			Line    int    `xml:"line,attr"`
			Failure struct {
				Message string `xml:"message,attr"`
				Text    string `xml:",chardata"`
			} `xml:"failure"`
			Error struct {
				Type string `xml:"type,attr"`
			} `xml:"error"`
		} `xml:"testcase"`
	} `xml:"testsuite"`
}

type jsonReport struct {
	Counts     record.Counts
	SoftMisses int
	UnrunEvals []string
	Results    []struct {
		ID         string
		Assertions []record.Assertion
	}
}

// mixed is a run of two agents that has every outcome.
func mixed(t *testing.T) *store.Run {
	run := runtest.Write(t, runtest.Spec{
		Name: "shop", Agents: []string{"priced", "unpriced"},
		Evals: []pack.Entry{{ID: "a/sum", Tags: []string{"maths"}, Loc: "sum.ts:3"}, {ID: "b/tone", Loc: "tone.ts:2"}, {ID: "c/late"}},
		Fill: func(a *record.Attempt) {
			a.Outcome = []record.Outcome{record.Passed, record.Failed, record.Passed, record.Errored, record.Skipped, ""}[a.Seq]
			a.Usage = &transcript.Usage{InputTokens: 1200, OutputTokens: 30}
			if a.Agent == "priced" {
				a.Usage.CostUSD, a.Usage.CostEstimated = new(0.0004), true
			}
			switch a.Seq {
			case 0:
				a.Assertions = []record.Assertion{{Name: "equals", Severity: record.Gate, Score: 1, Passed: true}}
			case 1:
				a.Assertions = []record.Assertion{{Name: "equals", Severity: record.Gate, Expected: "-5", Actual: "=1+1\n100%", Loc: "sum.ts:7:12"}}
			case 2:
				a.Assertions = []record.Assertion{{Name: "judge:closedQA", Severity: record.Soft, Score: 0.4, Threshold: new(0.7), Detail: "Curt.", Loc: "tone.ts:5"}}
			case 3:
				a.Error = &fault.Error{Code: fault.Fuel, Message: "reached the fuel limit of 1,000", Hint: "raise it with --fuel 2000"}
			case 4:
				a.SkipReason = "closed today"
			}
		},
	})
	run.Header.Project = "evals/shop"
	return run
}

func write(t *testing.T, kind string, run *store.Run) string {
	t.Helper()
	var out bytes.Buffer
	runtest.Must(t, report.Write(kind, &out, run, nil))
	return out.String()
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		runtest.Must(t, os.WriteFile(path, []byte(got), 0o666))
	}
	want, err := os.ReadFile(path)
	runtest.Must(t, err)
	if difference := diff.Diff(path, want, "got", []byte(got)); difference != nil {
		t.Errorf("%s", difference)
	}
}

func TestReportsForPeople(t *testing.T) {
	run := mixed(t)
	for _, kind := range []string{"console", "markdown", "github"} {
		golden(t, kind+".txt", write(t, kind, run))
	}
}

func TestJUnit(t *testing.T) {
	var junit junitReport
	runtest.Must(t, xml.Unmarshal([]byte(write(t, "junit", mixed(t))), &junit))
	suite := junit.Suite
	if got := fmt.Sprint(suite.Tests, len(suite.Cases), suite.Failures, suite.Errors, suite.Skipped); got != "6 6 1 2 1" {
		t.Fatalf("tests, cases, failures, errors and skips are %s", got)
	}
	failed := suite.Cases[1]
	if failed.Failure.Message != `equals: expected -5, got =1+1\n100%` || failed.File != "evals/shop/sum.ts" || failed.Line != 7 {
		t.Errorf("the failure is %+v", failed)
	}
	if suite.Cases[3].Error.Type != "fuel" || suite.Cases[5].Error.Type != "unrun" {
		t.Errorf("the errors are %+v and %+v", suite.Cases[3], suite.Cases[5])
	}
}

func TestCSV(t *testing.T) {
	rows, err := csv.NewReader(strings.NewReader(write(t, "csv", mixed(t)))).ReadAll()
	runtest.Must(t, err)
	columns := map[string]string{}
	for i, name := range rows[0] {
		for _, row := range rows[1:] {
			columns[name] += row[i] + "|"
		}
	}
	for name, want := range map[string]string{
		"outcome":     "passed|failed|passed|errored|skipped|unrun|",
		"score":       "1|0|0.4||||",
		"soft_misses": "0|0|1|0|0||",
		"cost_usd":    "0.0004||0.0004||0.0004||",
		"expected":    "|-5|||||",
		"actual":      "|'=1+1\n100%|||||",
		"message":     "||Curt.|reached the fuel limit of 1,000|closed today||",
	} {
		if columns[name] != want {
			t.Errorf("%s is %q, want %q", name, columns[name], want)
		}
	}
}

func TestJSONCoversOnlyWhatIsIncluded(t *testing.T) {
	run := mixed(t)
	for prefix, want := range map[string]string{"": "5 {2 1 1 1 1} 1 [c/late]", "a/": "2 {1 1 0 0 0} 0 []", "none": "0 {0 0 0 0 0} 0 []"} {
		var out bytes.Buffer
		runtest.Must(t, report.Write("json", &out, run, func(result *record.Result) bool { return strings.HasPrefix(result.ID, prefix) }))
		var whole jsonReport
		runtest.Must(t, json.Unmarshal(out.Bytes(), &whole))
		if got := fmt.Sprint(len(whole.Results), whole.Counts, whole.SoftMisses, whole.UnrunEvals); got != want {
			t.Errorf("with prefix %q got %s, want %s", prefix, got, want)
		}
	}
}

var errFull = errors.New("the disk is full")

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestErrorsAreReturned(t *testing.T) {
	small, large := mixed(t), flood(t, 2000)
	for _, kind := range report.Kinds() {
		for _, run := range []*store.Run{small, large} {
			if err := report.Write(kind, fullDisk{}, run, nil); !errors.Is(err, errFull) {
				t.Errorf("%s to a full disk: %v", kind, err)
			}
		}
	}
	if err := report.Write("junt", fullDisk{}, small, nil); err == nil || !strings.Contains(fault.From(err, "").Hint, "junit") {
		t.Errorf("a misspelt kind: %v", err)
	}
	runtest.Must(t, os.Truncate(filepath.Join(large.Dir, "journal.jsonl.zst"), 100))
	if err := report.Write("junit", &bytes.Buffer{}, large, nil); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("a journal cut short: %v", err)
	}
}

// flood is a run in which every other attempt fails alike, and the last errors.
func flood(t *testing.T, evals int) *store.Run {
	return runtest.Write(t, runtest.Spec{
		Name: "flood", Agents: []string{"a"}, Evals: []pack.Entry{{ID: "row", Count: &evals}},
		Fill: func(a *record.Attempt) {
			a.Outcome = record.Passed
			if a.Seq == evals-1 {
				a.Outcome, a.Error = record.Errored, &fault.Error{Code: fault.Agent, Message: "the odd one out"}
			} else if a.Seq%2 == 0 {
				a.Outcome = record.Failed
				a.Assertions = []record.Assertion{{Name: fmt.Sprintf("equals(%d)", a.Seq), Severity: record.Gate, Expected: "1", Actual: "2", Loc: "rows.ts:9"}}
			}
		},
	})
}

func TestAFloodIsFolded(t *testing.T) {
	run := flood(t, 2000)
	for kind, folded := range map[string]string{"console": "997 × equals  rows.ts:9", "markdown": "997 × equals", "github": "997 more"} {
		got := write(t, kind, run)
		if strings.Count(got, "expected") != 3 || !strings.Contains(got, "the odd one out") || !strings.Contains(got, folded) || len(got) > 2000 {
			t.Errorf("%s:\n%s", kind, got)
		}
	}
}

func TestOneAgentsFailuresDoNotHideAnothers(t *testing.T) {
	run := runtest.Write(t, runtest.Spec{
		Agents: []string{"bad", "good"}, Evals: []pack.Entry{{ID: "row", Count: new(100)}},
		Fill: func(a *record.Attempt) {
			if a.Outcome = record.Passed; a.Agent == "bad" || a.ID == "row/0099" {
				a.Outcome, a.Assertions = record.Failed, []record.Assertion{{Name: "equals", Severity: record.Gate}}
			}
		},
	})
	if got := write(t, "console", run); !strings.Contains(got, "✗ row/0099  good") || !strings.Contains(got, "97 × equals  bad") {
		t.Error(got)
	}
}

func TestEverySummarySaysWhenEarlyExitBiasedIt(t *testing.T) {
	run := runtest.Write(t, runtest.Spec{
		Agents: []string{"a"}, Runs: 3, EarlyExit: true, Evals: []pack.Entry{{ID: "x"}},
		Fill: func(a *record.Attempt) { a.Outcome = []record.Outcome{record.Failed, record.Passed, ""}[a.Seq] },
	})
	for _, kind := range []string{"console", "markdown", "github"} {
		if got := write(t, kind, run); !strings.Contains(got, "Early exit cut 1 attempt") || strings.Contains(got, "unrun") {
			t.Errorf("%s:\n%s", kind, got)
		}
	}
}
