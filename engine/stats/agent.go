package stats

import (
	"cmp"
	"maps"
	"slices"

	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

// Agent is how one agent did. Whatever is unknown or undefined is nil.
type Agent struct {
	Name string `json:"name"`
	Group
	// SoftMisses counts soft assertions that missed their thresholds.
	SoftMisses int `json:"softMisses"`
	// Errors counts errored attempts by code.
	Errors map[string]int `json:"errors"`
	// Repeats is empty when each eval was run once.
	Repeats []Repeat `json:"repeats"`
	// Flaky lists the evals that both passed and failed.
	Flaky []Flaky `json:"flaky"`
	Tags  []Tag   `json:"tags"`
	// Metrics has the commonest kind of assertion first.
	Metrics []Metric `json:"metrics"`
	// The totals cover every attempt, errored ones too.
	Usage        *transcript.Usage `json:"usage"`
	JudgeUsage   *transcript.Usage `json:"judgeUsage"`
	CostUSD      *float64          `json:"costUSD"`
	JudgeCostUSD *float64          `json:"judgeCostUSD"`
	// The percentiles cover attempts that passed or failed, and leave out the judge's usage.
	LatencyMs      *Percentiles `json:"latencyMs"`
	AttemptTokens  *Percentiles `json:"attemptTokens"`
	AttemptCostUSD *Percentiles `json:"attemptCostUSD"`
}

// Group describes the attempts at a set of evals.
type Group struct {
	// Evals counts those with at least one finished attempt.
	Evals  int           `json:"evals"`
	Counts record.Counts `json:"counts"`
	// PassRate is passed / (passed + failed).
	PassRate *Estimate `json:"passRate"`
	// MeanScore averages Score over attempts.
	MeanScore *Estimate `json:"meanScore"`
}

// Tag describes the finished attempts at evals that have one tag.
type Tag struct {
	Tag string `json:"tag"`
	Group
}

// Metric describes one kind of assertion, over attempts that passed or failed.
type Metric struct {
	Name      string    `json:"name"`
	Count     int       `json:"count"`
	Missed    int       `json:"missed"`
	MeanScore *Estimate `json:"meanScore"`
	// Graded means that it is soft, or gave a score between 0 and 1.
	Graded bool `json:"graded"`
}

// Repeat holds the chances that any (pass@k) and all (pass^k) of K attempts pass.
type Repeat struct {
	K        int       `json:"k"`
	PassAtK  *Estimate `json:"passAtK"`
	PassHatK *Estimate `json:"passHatK"`
	// TooFew counts the evals left out for having fewer than K scored attempts.
	TooFew int `json:"tooFew"`
}

// Flaky is an eval that both passed and failed.
type Flaky struct {
	ID     string `json:"id"`
	Passed int    `json:"passed"`
	Failed int    `json:"failed"`
}

func (a *agentTally) summary(runs int, earlyExit bool) Agent {
	evals := a.inPlanOrder()
	agent := Agent{
		Name: a.name, Group: group(evals), SoftMisses: a.softMisses, Errors: maps.Clone(a.errorCodes),
		Tags: byTag(evals), Metrics: a.byMetric(evals),
		Usage: a.usage, JudgeUsage: a.judgeUsage, CostUSD: cost(a.usage), JudgeCostUSD: cost(a.judgeUsage),
		LatencyMs: percentiles(a.latencies), AttemptTokens: percentiles(a.tokens),
	}
	if len(a.costs) == len(a.tokens) {
		agent.AttemptCostUSD = percentiles(a.costs)
	}
	for _, eval := range evals {
		if eval.passed > 0 && eval.failed > 0 {
			agent.Flaky = append(agent.Flaky, Flaky{eval.id, int(eval.passed), int(eval.failed)})
		}
	}
	switch {
	case runs <= 1:
	case earlyExit:
		agent.Repeats = []Repeat{repeatUntilPass(evals, runs)}
	default:
		for _, k := range []int{1, 2, 3, 5, 10, 25, 50, 100} {
			if k < runs {
				agent.Repeats = append(agent.Repeats, repeat(evals, k))
			}
		}
		agent.Repeats = append(agent.Repeats, repeat(evals, runs))
	}
	return agent
}

func cost(usage *transcript.Usage) *float64 {
	if usage == nil {
		return nil
	}
	return usage.CostUSD
}

func group(evals []*evalTally) Group {
	passes, scores := make(sample, 0, len(evals)), make(sample, 0, len(evals))
	var counts record.Counts
	for _, eval := range evals {
		counts = plus(counts, eval.counts())
		passes.add(eval.scored(), float64(eval.passed))
		scores.add(eval.scores, eval.scoreSum)
	}
	return Group{len(evals), counts, passes.rate(), scores.average(0)}
}

func plus(a, b record.Counts) record.Counts {
	return record.Counts{
		Passed: a.Passed + b.Passed, Failed: a.Failed + b.Failed,
		Errored: a.Errored + b.Errored, Skipped: a.Skipped + b.Skipped, Unrun: a.Unrun + b.Unrun,
	}
}

func byTag(evals []*evalTally) (tags []Tag) {
	tagged := map[string][]*evalTally{}
	for _, eval := range evals {
		for _, tag := range eval.tags {
			// An eval may name a tag twice.
			if so := tagged[tag]; len(so) == 0 || so[len(so)-1] != eval {
				tagged[tag] = append(so, eval)
			}
		}
	}
	for _, tag := range slices.Sorted(maps.Keys(tagged)) {
		tags = append(tags, Tag{tag, group(tagged[tag])})
	}
	return tags
}

func (a *agentTally) byMetric(evals []*evalTally) []Metric {
	samples := make([]sample, len(a.metrics))
	for _, eval := range evals {
		for _, tally := range eval.metrics {
			samples[tally.metric].add(tally.count, tally.sum)
		}
	}
	metrics := slices.Clone(a.metrics)
	for i := range metrics {
		metrics[i].MeanScore = samples[i].average(0)
	}
	slices.SortFunc(metrics, func(x, y Metric) int {
		return cmp.Or(cmp.Compare(y.Count, x.Count), cmp.Compare(x.Name, y.Name))
	})
	return metrics
}

// repeat averages the unbiased estimators over the evals that have k scored attempts.
func repeat(evals []*evalTally, k int) Repeat {
	var anyPass, allPass sample
	for _, eval := range evals {
		if int(eval.scored()) >= k {
			anyPass.add(1, 1-allDrawn(eval.failed, eval.scored(), k))
			allPass.add(1, allDrawn(eval.passed, eval.scored(), k))
		}
	}
	return Repeat{k, anyPass.rate(), allPass.rate(), len(evals) - len(anyPass)}
}

// repeatUntilPass gives the one figure that stopping at the first pass leaves
// unbiased: whether any of the runs passed.
func repeatUntilPass(evals []*evalTally, runs int) Repeat {
	var anyPass sample
	for _, eval := range evals {
		if eval.passed > 0 || int(eval.failed) >= runs {
			anyPass.add(1, float64(min(eval.passed, 1)))
		}
	}
	return Repeat{K: runs, PassAtK: anyPass.rate(), TooFew: len(evals) - len(anyPass)}
}
