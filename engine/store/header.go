// Package store reads and writes run folders: a header, the pack, and an
// append-only journal of attempts.
package store

import (
	"slices"
	"time"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// Format is the version of the run folder format that this build writes.
const Format = 1

const (
	headerFile  = "run.json"
	packFile    = "pack.wasm"
	journalFile = "journal.jsonl.zst"
	statusFile  = "status.json"
	lockFile    = ".lock"
)

// Header says what a run set out to do. It never changes once written.
type Header struct {
	Format int `json:"format"`
	// Wasmeval and Meter are the versions that made the run.
	Wasmeval string    `json:"wasmeval"`
	Meter    int       `json:"meter"`
	Started  time.Time `json:"started"`
	Pack     PackInfo  `json:"pack"`
	// Project is the folder that the pack was built from, if that was below the working directory.
	Project string `json:"project,omitempty"`
	Settings
	Shard plan.Shard `json:"shard,omitzero"`
	// Evals and Planned count the evals and attempts of this shard.
	Evals   int `json:"evals"`
	Planned int `json:"planned"`
	// PlannedByAgent splits Planned by the agents' names.
	PlannedByAgent map[string]int `json:"plannedByAgent"`
	// Rescored means that the transcripts came from another run.
	Rescored bool `json:"rescored,omitzero"`
	// Invocation is how the program that started the run would start it again.
	// It is as untrusted as the rest of the folder.
	Invocation wire.Raw `json:"invocation,omitzero"`
}

// PackInfo identifies a run's pack.
type PackInfo struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	Digest  string `json:"digest"`
	Signer  string `json:"signer,omitempty"`
}

// Settings is everything beside the pack that bears on a run's verdicts.
type Settings struct {
	Agents []Subject `json:"agents"`
	// AgentPerEval means that each eval is put to one of Agents: the one that it
	// names, or else the first. Otherwise each is put to all of them.
	AgentPerEval bool      `json:"agentPerEval,omitzero"`
	Judges       []Subject `json:"judges,omitempty"`
	// SkipJudges skips an attempt that calls a judge.
	SkipJudges bool           `json:"skipJudges,omitzero"`
	Experiment string         `json:"experiment,omitempty"`
	Selection  plan.Selection `json:"selection,omitzero"`
	Runs       int            `json:"runs"`
	Seed       uint64         `json:"seed,string"`
	Strict     bool           `json:"strict,omitzero"`
	// EarlyExit stops an eval's attempts with an agent at the first that passes.
	EarlyExit bool          `json:"earlyExit,omitzero"`
	Limits    limits.Limits `json:"limits"`
	Grants    limits.Grants `json:"grants,omitempty"`
}

// Subject is an agent, with the model and flags that it ran under, or a judge.
type Subject struct {
	// Name is unique in the run. Results carry it.
	Name string `json:"name"`
	// Spec is for display, and has no credentials.
	Spec            string         `json:"spec,omitempty"`
	Model           string         `json:"model,omitempty"`
	ReasoningEffort string         `json:"reasoningEffort,omitempty"`
	Flags           map[string]any `json:"flags,omitempty"`
	// Fingerprint changes when anything about the subject's configuration does.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// Plan numbers the attempts that the header calls for.
func (h *Header) Plan(listing *pack.Listing) (*plan.Plan, error) {
	columns := len(h.Agents)
	if h.AgentPerEval {
		columns = min(columns, 1)
	}
	return plan.New(listing, h.Selection, columns, h.Runs, h.Shard)
}

// AgentIndex is the place in Agents of the one that answers an entry's evals in a column of the plan.
func (s *Settings) AgentIndex(entry *pack.Entry, column int) int {
	if !s.AgentPerEval {
		return column
	}
	return max(slices.IndexFunc(s.Agents, func(agent Subject) bool { return agent.Name == entry.Agent }), 0)
}

// AgentOf is the agent that a planned attempt is put to.
func (s *Settings) AgentOf(slot plan.Slot) *Subject {
	return &s.Agents[s.AgentIndex(slot.Entry, slot.Column)]
}

// Count fills in the header's totals from its plan.
func (h *Header) Count(attempts *plan.Plan) {
	h.Evals, h.Planned, h.PlannedByAgent = attempts.Evals(), attempts.Size(), map[string]int{}
	for entry, evals := range attempts.Entries() {
		for column, agent := range h.Agents {
			if h.AgentIndex(entry, column) == column {
				h.PlannedByAgent[agent.Name] += evals * h.Runs
			}
		}
	}
}

// State is how far a run has got.
type State string

// Every state. A run that was killed is Stopped.
const (
	Running  State = "running"
	Finished State = "finished"
	Stopped  State = "stopped"
)

// Status is how a run stands.
type Status struct {
	State State `json:"state"`
	// Reason says why a run stopped before its plan was done.
	Reason string `json:"reason,omitempty"`
	// ElapsedMs is 0 while the run goes on, and after it was killed.
	ElapsedMs float64 `json:"elapsedMs"`
	// Cut counts the attempts that early exit made needless.
	Cut int `json:"cut,omitzero"`
	// Spent includes what has no record: interrupted attempts, lost replies and checks of judges.
	Spent Spent `json:"spent,omitzero"`
	// Records counts the journal's lines when it was closed, so that a lost one shows.
	Records int `json:"records"`
}

// Spent is what a run's agents and judges have used.
type Spent struct {
	Tokens int64   `json:"tokens"`
	USD    float64 `json:"usd"`
}
