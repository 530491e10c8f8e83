package stats

import (
	"slices"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

// Comparison pairs two agents' results by eval. Differences are B minus A, and
// every eval weighs the same.
type Comparison struct {
	A Side `json:"a"`
	B Side `json:"b"`
	// Pairs counts the evals that were scored on both sides.
	Pairs           int       `json:"pairs"`
	Difference      *Estimate `json:"difference"`
	ScoreDifference *Estimate `json:"scoreDifference"`
	// PValue is from the exact sign test on fixes and regressions.
	PValue      *float64 `json:"pValue"`
	Regressions []Change `json:"regressions"`
	Fixes       []Change `json:"fixes"`
	// Unscored evals are in both runs, but only errored or were skipped in at least one.
	Unscored []Change `json:"unscored"`
	OnlyInA  []string `json:"onlyInA"`
	OnlyInB  []string `json:"onlyInB"`
}

// Worse reports whether the whole interval of the difference is below zero.
func (c *Comparison) Worse() bool { return c.Difference != nil && c.Difference.Interval.High < 0 }

// Side is one agent of one run in a Comparison.
type Side struct {
	Agent string `json:"agent"`
	// Counts covers all of the agent's attempts, paired or not.
	Counts     record.Counts `json:"counts"`
	SoftMisses int           `json:"softMisses"`
	// PassRate is the mean of the paired evals' pass rates.
	PassRate *float64 `json:"passRate"`
	// Biased means that early exit cut attempts.
	Biased bool `json:"biased"`
}

// Change is one eval's attempts on both sides.
type Change struct {
	ID string        `json:"id"`
	A  record.Counts `json:"a"`
	B  record.Counts `json:"b"`
}

// Compare pairs agents of two runs. With no names it takes the agents that the
// runs have in common, or else compares a run's only agent with each agent of
// the other. A name narrows its run to that agent.
func Compare(a, b *Collector, agentA, agentB string) ([]Comparison, error) {
	inA, err := a.choose(agentA)
	if err != nil {
		return nil, err
	}
	inB, err := b.choose(agentB)
	if err != nil {
		return nil, err
	}
	var comparisons []Comparison
	for _, x := range inA {
		if y := b.byName[x.name]; slices.Contains(inB, y) {
			comparisons = append(comparisons, compare(a, b, x, y))
		}
	}
	if len(comparisons) > 0 {
		return comparisons, nil
	}
	if len(inA) != 1 && len(inB) != 1 {
		return nil, fault.New(fault.Usage, "the runs have no agent in common: one has %q, the other %q", a.names(), b.names()).
			WithHint("choose with --agent-a NAME and --agent-b NAME")
	}
	for _, x := range inA {
		for _, y := range inB {
			comparisons = append(comparisons, compare(a, b, x, y))
		}
	}
	return comparisons, nil
}

func (c *Collector) choose(name string) ([]*agentTally, error) {
	if name == "" {
		return c.agents, nil
	}
	if agent := c.byName[name]; agent != nil {
		return []*agentTally{agent}, nil
	}
	return nil, fault.New(fault.Usage, "the run has no agent called %q", name).WithHint("%s", fault.Suggest(name, c.names()))
}

func (c *Collector) names() (names []string) {
	for _, agent := range c.agents {
		names = append(names, agent.name)
	}
	return names
}

func compare(runA, runB *Collector, a, b *agentTally) Comparison {
	comparison := Comparison{A: runA.side(a), B: runB.side(b)}
	var rates, scores sample
	var sumA, sumB float64
	for _, before := range a.inPlanOrder() {
		after := b.evals[before.id]
		if after == nil {
			comparison.OnlyInA = append(comparison.OnlyInA, before.id)
			continue
		}
		change := Change{before.id, before.counts(), after.counts()}
		if before.scored() == 0 || after.scored() == 0 {
			comparison.Unscored = append(comparison.Unscored, change)
			continue
		}
		rateA, rateB := float64(before.passed)/float64(before.scored()), float64(after.passed)/float64(after.scored())
		sumA, sumB = sumA+rateA, sumB+rateB
		rates.add(1, rateB-rateA)
		if before.scores > 0 && after.scores > 0 {
			scores.add(1, after.scoreSum/float64(after.scores)-before.scoreSum/float64(before.scores))
		}
		if rateB < rateA {
			comparison.Regressions = append(comparison.Regressions, change)
		} else if rateB > rateA {
			comparison.Fixes = append(comparison.Fixes, change)
		}
	}
	for _, after := range b.inPlanOrder() {
		if a.evals[after.id] == nil {
			comparison.OnlyInB = append(comparison.OnlyInB, after.id)
		}
	}
	comparison.Pairs, comparison.Difference, comparison.ScoreDifference = len(rates), rates.difference(), scores.average(-1)
	if pairs := float64(len(rates)); pairs > 0 {
		comparison.A.PassRate, comparison.B.PassRate = new(sumA/pairs), new(sumB/pairs)
		comparison.PValue = new(signTest(len(comparison.Fixes), len(comparison.Regressions)))
	}
	return comparison
}

func (c *Collector) side(agent *agentTally) Side {
	return Side{Agent: agent.name, Counts: c.counts(agent), SoftMisses: agent.softMisses, Biased: c.cut(agent) > 0}
}
