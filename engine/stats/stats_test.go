package stats_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/engine/internal/runtest"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

var outcomes = map[rune]record.Outcome{'P': record.Passed, 'F': record.Failed, 'E': record.Errored, 'S': record.Skipped}

func header(evals, runs int, agents ...string) store.Header {
	h := store.Header{PlannedByAgent: map[string]int{}}
	h.Runs = runs
	for _, name := range agents {
		h.Agents, h.PlannedByAgent[name] = append(h.Agents, store.Subject{Name: name}), evals*runs
	}
	return h
}

// collect tallies evals written as one letter for each attempt, for every agent.
func collect(h store.Header, evals ...string) *stats.Collector {
	c := stats.NewCollector(h)
	for _, agent := range h.Agents {
		for i, attempts := range evals {
			for _, letter := range attempts {
				assertion := record.Assertion{Name: fmt.Sprintf("equals(%d)", i), Passed: letter == 'P'}
				if assertion.Passed {
					assertion.Score = 1
				}
				c.Add(&record.Result{Seq: i, ID: fmt.Sprint("e", i), Agent: agent.Name, Outcome: outcomes[letter], Assertions: []record.Assertion{assertion}})
			}
		}
	}
	return c
}

// has checks that got, as JSON, holds everything in want.
func has(t *testing.T, got any, want string) {
	t.Helper()
	data, err := wire.Marshal(got)
	runtest.Must(t, err)
	var gotValue, wantValue any
	runtest.Must(t, wire.Unmarshal(data, &gotValue))
	runtest.Must(t, wire.Unmarshal([]byte(want), &wantValue))
	holds(t, "", gotValue, wantValue)
}

func holds(t *testing.T, path string, got, want any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for key, value := range want {
			if _, present := object[key]; !present {
				t.Errorf("%s has no %s: %v", path, key, got)
			}
			holds(t, path+"."+key, object[key], value)
		}
		return
	case []any:
		if list, ok := got.([]any); ok && len(list) == len(want) {
			for i := range want {
				holds(t, fmt.Sprintf("%s[%d]", path, i), list[i], want[i])
			}
			return
		}
	case float64:
		if number, ok := got.(float64); ok && math.Abs(number-want) < 1e-9 {
			return
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %v, want %v", path, got, want)
	}
}

func TestAgreesWithSciPyAndStatsmodels(t *testing.T) {
	data, err := os.ReadFile("testdata/expected.json")
	runtest.Must(t, err)
	var cases []struct {
		Name       string     `json:"name"`
		A          [][][3]any `json:"a"`
		B          [][][3]any `json:"b"`
		Agent      wire.Raw   `json:"agent"`
		Comparison wire.Raw   `json:"comparison"`
	}
	runtest.Must(t, wire.Unmarshal(data, &cases))
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	load := func(run [][][3]any) *stats.Collector {
		c := stats.NewCollector(header(len(run), len(run[0]), "a"))
		for i, attempts := range run {
			for _, attempt := range attempts {
				c.Add(&record.Result{
					Seq: i, ID: fmt.Sprint(i), Agent: "a", Outcome: record.Outcome(attempt[0].(string)),
					Assertions: []record.Assertion{{Name: "judge", Score: attempt[1].(float64)}}, DurationMs: attempt[2].(float64),
				})
			}
		}
		return c
	}
	for _, test := range cases {
		t.Run(test.Name, func(t *testing.T) {
			agent := load(test.A).Summary().Agents[0]
			has(t, agent, string(test.Agent))
			if !reflect.DeepEqual(agent.Metrics[0].MeanScore, agent.MeanScore) {
				t.Errorf("the only metric has %v, and the attempts %v", agent.Metrics[0].MeanScore, agent.MeanScore)
			}
			comparisons, err := stats.Compare(load(test.A), load(test.B), "", "")
			runtest.Must(t, err)
			has(t, comparisons[0], string(test.Comparison))
		})
	}
}

func TestUnmeasuredIsNeverAPassOrAZero(t *testing.T) {
	for _, test := range []struct {
		runs        int
		evals, want string
	}{
		{1, "P E", `{"passRate":{"value":1},"meanScore":{"value":1,"interval":null},"counts":{"passed":1,"errored":1,"failed":0}}`},
		{1, "S P", `{"passRate":{"value":1},"meanScore":{"value":1},"counts":{"skipped":1}}`},
		{1, "E S ", `{"passRate":null,"meanScore":null,"latencyMs":null,"costUSD":null,"usage":null,"attemptCostUSD":null,"counts":{"unrun":1}}`},
		{5, "PFFFF", `{"passRate":{"value":0.2,"interval":null},"flaky":[{"id":"e0","passed":1,"failed":4}]}`},
		{2, "PE FS", `{"repeats":[{"k":1,"passAtK":{"value":0.5},"tooFew":0},{"k":2,"passAtK":null,"passHatK":null,"tooFew":2}],"flaky":[]}`},
		{1, "P F", `{"metrics":[{"name":"equals","count":2,"missed":1,"graded":false}],"repeats":[]}`},
	} {
		evals := strings.Split(test.evals, " ")
		has(t, collect(header(len(evals), test.runs, "a"), evals...).Summary().Agents[0], test.want)
	}
}

func TestRepeatsThatAlwaysAgreeAddNoCertainty(t *testing.T) {
	for _, once := range [][]string{{"P", "P", "P"}, {"P", "F", "P", "F", "P"}} {
		var repeated []string
		for _, eval := range once {
			repeated = append(repeated, strings.Repeat(eval, 10))
		}
		want, err := wire.Marshal(collect(header(len(once), 1, "a"), once...).Summary().Agents[0].PassRate)
		runtest.Must(t, err)
		has(t, collect(header(len(once), 10, "a"), repeated...).Summary().Agents[0].PassRate, string(want))
	}
}

func TestClusteredIntervalCoversTheTrueRate(t *testing.T) {
	random, covered := rand.New(rand.NewPCG(1, 2)), 0
	const trials, evals, runs, truth = 1000, 30, 5, 2.0 / 3
	for range trials {
		attempts := make([]string, evals)
		for i := range attempts {
			chance := math.Sqrt(random.Float64())
			for range runs {
				attempts[i] += map[bool]string{true: "P", false: "F"}[random.Float64() < chance]
			}
		}
		if interval := collect(header(evals, runs, "a"), attempts...).Summary().Agents[0].PassRate.Interval; interval.Low <= truth && truth <= interval.High {
			covered++
		}
	}
	if covered < 930 || covered > 975 {
		t.Errorf("%d of %d intervals hold the true rate", covered, trials)
	}
}

func TestEarlyExit(t *testing.T) {
	h := header(4, 3, "a")
	h.EarlyExit = true
	has(t, collect(h, "P", "FP", "FFF", "F").Summary(), `{"cut":3,"biased":true,"counts":{"unrun":2},
		"agents":[{"repeats":[{"k":3,"passAtK":{"value":0.6666666667},"passHatK":null,"tooFew":1}]}]}`)
}

func TestSpend(t *testing.T) {
	c := stats.NewCollector(header(2, 1, "priced", "partly"))
	add := func(agent, id string, outcome record.Outcome, cost *float64) {
		c.Add(&record.Result{ID: id, Agent: agent, Outcome: outcome, Usage: &transcript.Usage{InputTokens: 10, CacheReadTokens: 90, OutputTokens: 50, CostUSD: cost}})
	}
	add("priced", "a", record.Passed, new(0.25))
	add("priced", "b", record.Errored, new(0.5))
	add("partly", "a", record.Passed, nil)
	add("partly", "b", record.Passed, new(0.5))
	has(t, c.Summary().Agents, `[
		{"costUSD":0.75,"judgeCostUSD":null,"attemptCostUSD":{"max":0.25},"usage":{"outputTokens":100}},
		{"costUSD":null,"attemptCostUSD":null,"attemptTokens":{"p50":150}}]`)
}

func TestCollectAStoredRun(t *testing.T) {
	run := runtest.Write(t, runtest.Spec{
		Agents: []string{"a", "b"},
		Evals:  []pack.Entry{{ID: "x", Count: new(2), Tags: []string{"t", "t"}}, {ID: "y"}},
		Fill: func(a *record.Attempt) {
			a.Outcome = []record.Outcome{record.Passed, record.Failed, record.Passed, record.Errored, record.Passed, ""}[a.Seq]
			a.Assertions = []record.Assertion{{Name: "similarity", Severity: record.Soft, Score: 0.25, Passed: a.Seq > 0}}
		},
	})
	all, err := stats.Collect(run, nil)
	runtest.Must(t, err)
	has(t, all.Summary(), `{"softMisses":1,"unrunEvals":["y"],"counts":{"passed":3,"failed":1,"errored":1,"unrun":1},"agents":[
		{"name":"a","counts":{"unrun":0},"tags":[{"tag":"t","evals":2,"passRate":{"value":1}}]},
		{"name":"b","counts":{"unrun":1},"tags":[{"counts":{"errored":1},"passRate":{"value":0}}]}]}`)
	some, err := stats.Collect(run, func(result *record.Result) bool { return result.ID == "x/0000" })
	runtest.Must(t, err)
	has(t, some.Summary(), `{"unrunEvals":[],"counts":{"passed":1,"failed":1,"errored":0,"unrun":0}}`)
}

func TestCompareListsChanges(t *testing.T) {
	comparisons, err := stats.Compare(collect(header(6, 1, "old"), "P", "F", "P", "P", "P", ""), collect(header(6, 1, "new"), "F", "P", "E", "P", "", "P"), "", "")
	runtest.Must(t, err)
	has(t, comparisons, `[{"pairs":3,"regressions":[{"id":"e0"}],"fixes":[{"id":"e1"}],"unscored":[{"id":"e2","b":{"errored":1}}],
		"onlyInA":["e4"],"onlyInB":["e5"],"difference":{"value":0},"pValue":1,"b":{"counts":{"unrun":1}}}]`)
	comparisons, err = stats.Compare(collect(header(1, 1, "a"), "P"), collect(header(1, 1, "a"), "E"), "", "")
	runtest.Must(t, err)
	has(t, comparisons, `[{"pairs":0,"difference":null,"pValue":null,"a":{"passRate":null}}]`)
}

func TestCompareChoosesAgents(t *testing.T) {
	for _, test := range []struct{ inA, inB, a, b, want string }{
		{"x y z", "z x", "", "", "x:x z:z "},
		{"x", "p q", "", "", "x:p x:q "},
		{"x y", "x y", "x", "y", "x:y "},
		{"x y", "x y", "y", "", "y:y "},
		{"x y", "p q", "", "", "no agent in common"},
		{"x y", "x y", "w", "", `no agent called "w"`},
	} {
		comparisons, err := stats.Compare(collect(header(1, 1, strings.Fields(test.inA)...), "P"), collect(header(1, 1, strings.Fields(test.inB)...), "P"), test.a, test.b)
		got := ""
		for _, c := range comparisons {
			got += c.A.Agent + ":" + c.B.Agent + " "
		}
		if got != test.want && (err == nil || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%+v: got %q, %v", test, got, err)
		}
	}
}

func BenchmarkCollect100k(b *testing.B) {
	results := make([]record.Result, 100_000)
	for i := range results {
		results[i] = record.Result{
			Seq: i, ID: fmt.Sprint("rows/", i), Agent: "a", Outcome: record.Passed, DurationMs: float64(i * 7919 % 1000), Usage: &transcript.Usage{},
			Assertions: []record.Assertion{{Name: "succeeded"}, {Name: "includes(a)"}, {Name: "equals"}},
		}
	}
	b.ReportAllocs()
	for b.Loop() {
		c := stats.NewCollector(header(len(results), 1, "a"))
		for i := range results {
			c.Add(&results[i])
		}
		c.Summary()
	}
}
