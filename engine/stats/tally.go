package stats

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

// Score is the mean score of an attempt's assertions. Only an attempt that
// passed or failed, and asserted something, has one.
func Score(result *record.Result) (score float64, ok bool) {
	if !isScored(result) || len(result.Assertions) == 0 {
		return 0, false
	}
	for i := range result.Assertions {
		score += bounded(result.Assertions[i].Score)
	}
	return score / float64(len(result.Assertions)), true
}

// SoftMisses counts the soft assertions of an attempt that missed their thresholds.
func SoftMisses(result *record.Result) (misses int) {
	for i := range result.Assertions {
		if assertion := &result.Assertions[i]; assertion.Severity == record.Soft && !assertion.Passed {
			misses++
		}
	}
	return misses
}

func isScored(result *record.Result) bool {
	return result.Outcome == record.Passed || result.Outcome == record.Failed
}

// bounded keeps a forged journal from overflowing a sum.
func bounded(score float64) float64 { return min(max(score, 0), 1) }

// evalTally is all that is kept of one agent's attempts at one eval.
type evalTally struct {
	id   string
	tags []string
	// seq is that of its first attempt. Summing in this order makes a summary
	// independent of the order in which evals finished.
	seq                              int
	passed, failed, errored, skipped int32
	scores                           int32
	scoreSum                         float64
	metrics                          []metricTally
}

func (e *evalTally) scored() int32 { return e.passed + e.failed }

func (e *evalTally) counts() record.Counts {
	return record.Counts{Passed: int(e.passed), Failed: int(e.failed), Errored: int(e.errored), Skipped: int(e.skipped)}
}

// metricTally sums one kind of assertion within one eval.
type metricTally struct {
	metric, count int32
	sum           float64
}

type agentTally struct {
	name       string
	planned    int
	missing    int
	counts     record.Counts
	softMisses int
	errorCodes map[string]int
	evals      map[string]*evalTally
	// metrics is indexed by metricTally.metric.
	metrics                  []Metric
	metricIndex              map[string]int32
	usage, judgeUsage        *transcript.Usage
	latencies, tokens, costs []float64
}

func newAgentTally(name string) *agentTally {
	return &agentTally{name: name, errorCodes: map[string]int{}, evals: map[string]*evalTally{}, metricIndex: map[string]int32{}}
}

func (a *agentTally) add(result *record.Result) {
	eval := a.evals[result.ID]
	if eval == nil {
		eval = &evalTally{id: result.ID, tags: result.Tags, seq: result.Seq}
		a.evals[result.ID] = eval
	}
	eval.seq = min(eval.seq, result.Seq)
	a.counts.Add(result.Outcome)
	a.softMisses += SoftMisses(result)
	switch result.Outcome {
	case record.Passed:
		eval.passed++
	case record.Failed:
		eval.failed++
	case record.Skipped:
		eval.skipped++
	case record.Errored:
		eval.errored++
		if result.Error != nil {
			a.errorCodes[string(result.Error.Code)]++
		}
	}
	if score, ok := Score(result); ok {
		eval.scores++
		eval.scoreSum += score
		a.addAssertions(eval, result.Assertions)
	}
	a.addSpend(result)
}

func (a *agentTally) addAssertions(eval *evalTally, assertions []record.Assertion) {
	for i := range assertions {
		assertion := &assertions[i]
		index := a.metric(assertion.Name)
		metric := &a.metrics[index]
		metric.Count++
		if !assertion.Passed {
			metric.Missed++
		}
		if assertion.Severity == record.Soft || assertion.Score > 0 && assertion.Score < 1 {
			metric.Graded = true
		}
		at, found := slices.BinarySearchFunc(eval.metrics, index, func(m metricTally, index int32) int {
			return cmp.Compare(m.metric, index)
		})
		if !found {
			eval.metrics = slices.Insert(eval.metrics, at, metricTally{metric: index})
		}
		eval.metrics[at].count++
		eval.metrics[at].sum += bounded(assertion.Score)
	}
}

// metric finds an assertion's kind: its name without the arguments, which
// differ from row to row of a data set.
func (a *agentTally) metric(assertion string) int32 {
	if open := strings.IndexByte(assertion, '('); open > 0 {
		assertion = assertion[:open]
	}
	index, known := a.metricIndex[assertion]
	if !known {
		index = int32(len(a.metrics))
		a.metricIndex[assertion] = index
		a.metrics = append(a.metrics, Metric{Name: strings.TrimSpace(assertion)})
	}
	return index
}

func (a *agentTally) addSpend(result *record.Result) {
	a.usage = a.usage.Plus(result.Usage)
	a.judgeUsage = a.judgeUsage.Plus(result.JudgeUsage)
	if !isScored(result) {
		return
	}
	a.latencies = append(a.latencies, result.DurationMs)
	if usage := result.Usage; usage != nil {
		a.tokens = append(a.tokens, float64(usage.Tokens()))
		if usage.CostUSD != nil {
			a.costs = append(a.costs, *usage.CostUSD)
		}
	}
}

func (a *agentTally) inPlanOrder() []*evalTally {
	return slices.SortedFunc(maps.Values(a.evals), func(x, y *evalTally) int {
		if x.seq != y.seq {
			return cmp.Compare(x.seq, y.seq)
		}
		return cmp.Compare(x.id, y.id)
	})
}
