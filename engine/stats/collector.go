// Package stats summarises and compares runs. Errored and skipped attempts are
// counted beside every rate and never inside one.
package stats

import (
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

const mostNamedUnrun = 1_000_000

// Summary is a run's figures.
type Summary struct {
	Counts record.Counts `json:"counts"`
	// SoftMisses counts soft assertions that missed their thresholds.
	SoftMisses int `json:"softMisses"`
	// Cut counts the attempts that early exit spared. If there are any, pass
	// rates and mean scores are Biased.
	Cut    int  `json:"cut"`
	Biased bool `json:"biased"`
	// UnrunEvals names the evals that have attempts still to run: the first million, of UnrunEvalCount.
	UnrunEvals     []string `json:"unrunEvals"`
	UnrunEvalCount int      `json:"-"`
	Agents         []Agent  `json:"agents"`
}

// Collector tallies results as they come, in any order, keeping a few numbers
// for each. It is not safe for concurrent use.
type Collector struct {
	runs           int
	earlyExit      bool
	agents         []*agentTally
	byName         map[string]*agentTally
	unrunEvals     []string
	unrunEvalCount int
	lastUnrun      string
}

// NewCollector starts an empty tally of a run.
func NewCollector(header store.Header) *Collector {
	c := &Collector{runs: header.Runs, earlyExit: header.EarlyExit, byName: map[string]*agentTally{}}
	for _, agent := range header.Agents {
		c.agent(agent.Name).planned = header.PlannedByAgent[agent.Name]
	}
	return c
}

// Collect tallies a stored run, or only the attempts that include accepts. An
// unrun attempt is offered to include as Placeholder makes it.
func Collect(run *store.Run, include func(*record.Result) bool) (*Collector, error) {
	c := NewCollector(run.Header)
	found := 0
	for result, err := range run.Results() {
		if err != nil {
			return nil, err
		}
		if found++; include == nil || include(result) {
			c.Add(result)
		}
	}
	for _, agent := range c.agents {
		// From here on, only what is found missing counts as unrun.
		agent.planned = 0
	}
	if found == run.Header.Planned {
		return c, nil
	}
	for slot, err := range run.Missing() {
		if err != nil {
			return nil, err
		}
		if include == nil || include(Placeholder(slot)) {
			c.Unrun(slot)
		}
	}
	return c, nil
}

// Placeholder is a result, without an outcome, for an attempt that was not run.
func Placeholder(slot store.Slot) *record.Result {
	return &record.Result{Seq: slot.Seq, ID: slot.ID, Agent: slot.Agent, Attempt: slot.Attempt}
}

func (c *Collector) agent(name string) *agentTally {
	agent := c.byName[name]
	if agent == nil {
		agent = newAgentTally(name)
		c.agents, c.byName[name] = append(c.agents, agent), agent
	}
	return agent
}

// Add tallies a finished attempt. Each must be added only once.
func (c *Collector) Add(result *record.Result) { c.agent(result.Agent).add(result) }

// Unrun names a missing attempt, so that the summary can list its eval. Slots
// must come in plan order. Unrun attempts are counted even if none is named.
func (c *Collector) Unrun(slot store.Slot) {
	c.agent(slot.Agent).missing++
	if slot.ID == c.lastUnrun {
		return
	}
	c.lastUnrun = slot.ID
	if c.unrunEvalCount++; c.unrunEvalCount <= mostNamedUnrun {
		c.unrunEvals = append(c.unrunEvals, slot.ID)
	}
}

// Summary works out the figures so far.
func (c *Collector) Summary() *Summary {
	summary := &Summary{UnrunEvals: c.unrunEvals, UnrunEvalCount: c.unrunEvalCount}
	for _, tally := range c.agents {
		summary.Cut += c.cut(tally)
	}
	summary.Biased = summary.Cut > 0
	for _, tally := range c.agents {
		agent := tally.summary(c.runs, summary.Biased)
		agent.Counts = c.counts(tally)
		summary.Agents = append(summary.Agents, agent)
		summary.Counts = plus(summary.Counts, agent.Counts)
		summary.SoftMisses += agent.SoftMisses
	}
	return summary
}

func (c *Collector) cut(agent *agentTally) (cut int) {
	if !c.earlyExit {
		return 0
	}
	for _, eval := range agent.evals {
		if eval.passed > 0 {
			cut += max(c.runs-eval.counts().Finished(), 0)
		}
	}
	return cut
}

func (c *Collector) counts(agent *agentTally) record.Counts {
	counts := agent.counts
	counts.Unrun = max(agent.planned-counts.Finished()-c.cut(agent), agent.missing)
	return counts
}
