// Package record is what an attempt leaves behind: one line of a run's journal.
package record

import (
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// Outcome is an attempt's verdict.
type Outcome string

// Every outcome.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Errored Outcome = "errored"
	Skipped Outcome = "skipped"
)

// Severity says whether missing an assertion fails the attempt.
type Severity string

// A Soft assertion fails an attempt only under --strict.
const (
	Gate Severity = "gate"
	Soft Severity = "soft"
)

// Result is the verdict on one attempt, without the evidence for it.
type Result struct {
	// Seq is the attempt's place in the run's plan, and identifies it in the run.
	Seq int    `json:"seq"`
	ID  string `json:"id"`
	// Agent is the name of the run's subject that answered.
	Agent string `json:"agent"`
	// Attempt counts from 1.
	Attempt    int          `json:"attempt"`
	Outcome    Outcome      `json:"outcome"`
	Fuel       uint64       `json:"fuel"`
	Assertions []Assertion  `json:"assertions"`
	Error      *fault.Error `json:"error,omitzero"`
	SkipReason string       `json:"skipReason,omitempty"`
	// MemoryBytes is the size of the guest's memory at the end.
	MemoryBytes uint64            `json:"memoryBytes,omitzero"`
	Usage       *transcript.Usage `json:"usage,omitzero"`
	JudgeUsage  *transcript.Usage `json:"judgeUsage,omitzero"`
	DurationMs  float64           `json:"durationMs"`
	Model       string            `json:"model,omitempty"`
	Description string            `json:"description,omitempty"`
	Tags        []string          `json:"tags,omitempty"`
	Metadata    wire.Raw          `json:"metadata,omitzero"`
	// Loc is where the eval is defined, as path or path:line within the pack's sources.
	Loc string `json:"loc,omitempty"`
}

// Assertion is one scored check. A check that could not be scored has no
// Assertion: it makes the attempt errored.
type Assertion struct {
	Name      string   `json:"name"`
	Severity  Severity `json:"severity"`
	Threshold *float64 `json:"threshold,omitzero"`
	Score     float64  `json:"score"`
	Passed    bool     `json:"passed"`
	// Expected and Actual are shortened for display.
	Expected string `json:"expected,omitempty"`
	Actual   string `json:"actual,omitempty"`
	// Detail explains the score; for a judge it holds the reasons.
	Detail string `json:"detail,omitempty"`
	Group  string `json:"group,omitempty"`
	// Loc is path:line within the pack's sources.
	Loc string `json:"loc,omitempty"`
	// Own means that the pack's code, not the host, decided the score.
	Own bool `json:"own,omitzero"`
	// Implicit marks the succeeded() added to an eval that asserted nothing.
	Implicit bool `json:"implicit,omitzero"`
}

// Attempt is a Result with its evidence.
type Attempt struct {
	Result
	Evidence Evidence `json:"evidence"`
}

// Evidence is what is needed to read an attempt and to execute it again.
type Evidence struct {
	Calls   []Call   `json:"calls"`
	Effects []Effect `json:"effects,omitempty"`
	Log     string   `json:"log,omitempty"`
	Diff    []Change `json:"diff,omitempty"`
}

// Call is one host call by the guest. Its reply follows from the pack, the
// earlier calls and the effects.
type Call struct {
	Function string `json:"fn"`
	// Request is the message itself. A long one is kept as its SHA256 instead.
	Request wire.Raw `json:"request,omitzero"`
	SHA256  string   `json:"sha256,omitempty"`
	// Fuel is the fuel used when the call was made.
	Fuel uint64 `json:"fuel"`
}

// EffectKind says what an Effect went to.
type EffectKind string

// Every kind of effect.
const (
	SendEffect    EffectKind = "send"
	JudgeEffect   EffectKind = "judge"
	SandboxEffect EffectKind = "sandbox"
)

// Effect is one exchange with the world outside the attempt, in the order started.
type Effect struct {
	Kind EffectKind `json:"kind"`
	// Session, Input and Turn describe a send.
	Session int               `json:"session,omitzero"`
	Input   *transcript.Input `json:"input,omitzero"`
	Turn    *transcript.Turn  `json:"turn,omitzero"`
	// Sandbox means that the agent had used the attempt's sandbox by the end of the send.
	Sandbox bool `json:"sandbox,omitzero"`
	// Request and Reply describe the other kinds.
	Request wire.Raw `json:"request,omitzero"`
	Reply   wire.Raw `json:"reply,omitzero"`
	// Error stands in place of the Turn or Reply.
	Error      *fault.Error `json:"error,omitzero"`
	DurationMs float64      `json:"durationMs"`
}

// The kinds of a Change.
const (
	Added    = "added"
	Modified = "modified"
	Deleted  = "deleted"
)

// Why a Change has no contents.
const (
	OmittedBinary   = "binary"
	OmittedTooLarge = "too large"
)

// Change is one file that differs from the sandbox's baseline.
type Change struct {
	Path string `json:"path"`
	// Kind is added, modified or deleted.
	Kind   string `json:"kind"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Omitted says why the contents are not here: too large, or binary, in
	// which case After holds the text that is in the file.
	Omitted string `json:"omitted,omitempty"`
}

// Counts tallies attempts.
type Counts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Errored int `json:"errored"`
	Skipped int `json:"skipped"`
	// Unrun attempts were planned but have no record.
	Unrun int `json:"unrun"`
}

// Add tallies one outcome.
func (c *Counts) Add(outcome Outcome) {
	switch outcome {
	case Passed:
		c.Passed++
	case Failed:
		c.Failed++
	case Errored:
		c.Errored++
	case Skipped:
		c.Skipped++
	}
}

// Finished is the number of attempts that have a record.
func (c Counts) Finished() int { return c.Passed + c.Failed + c.Errored + c.Skipped }
