// Package runtest writes run folders for tests of the code that reads them.
package runtest

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// Spec describes a run.
type Spec struct {
	Name   string
	Evals  []pack.Entry
	Files  map[string]pack.File
	Agents []string
	// Runs is 1 when absent.
	Runs      int
	EarlyExit bool
	Shard     plan.Shard
	// Fill completes an attempt. One that it leaves without an outcome is unrun.
	Fill func(*record.Attempt)
}

// Run is a run that is being written.
type Run struct {
	*store.Writer
	t    testing.TB
	spec Spec
	plan *plan.Plan
}

// Write makes a whole run.
func Write(t testing.TB, spec Spec) *store.Run {
	t.Helper()
	run := Start(t, filepath.Join(t.TempDir(), "run"), spec)
	run.Add(0, run.plan.End())
	return run.Finish()
}

// Start makes a live run with no attempts.
func Start(t testing.TB, dir string, spec Spec) *Run {
	t.Helper()
	manifest := pack.Manifest{Format: pack.Format, Name: spec.Name, Listing: pack.Listing{Evals: spec.Evals}}
	ran, err := pack.New([]byte("\x00asm\x01\x00\x00\x00"), manifest, spec.Files)
	Must(t, err)
	header := store.Header{Shard: spec.Shard, Started: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)}
	header.Runs, header.EarlyExit, header.Limits = max(spec.Runs, 1), spec.EarlyExit, limits.Limits{}.Resolved()
	for _, name := range spec.Agents {
		header.Agents = append(header.Agents, store.Subject{Name: name})
	}
	attempts, err := header.Plan(&ran.Manifest.Listing)
	Must(t, err)
	header.Count(attempts)
	writer, err := store.Create(dir, header, ran)
	Must(t, err)
	return &Run{writer, t, spec, attempts}
}

// Add saves the attempts from one Seq up to another.
func (r *Run) Add(from, to int) {
	r.t.Helper()
	for seq := range r.plan.Seqs(from, to) {
		slot := r.plan.Slot(seq)
		attempt := &record.Attempt{Result: record.Result{
			Seq: seq, ID: slot.ID, Agent: r.spec.Agents[slot.Column], Attempt: slot.Attempt,
			Description: slot.Entry.Description, Tags: slot.Entry.Tags, Loc: slot.Entry.Loc, DurationMs: 12,
		}}
		if r.spec.Fill(attempt); attempt.Outcome != "" {
			Must(r.t, r.Append(attempt))
		}
	}
	Must(r.t, r.Flush())
}

// Finish closes the run and opens it for reading.
func (r *Run) Finish() *store.Run {
	r.t.Helper()
	Must(r.t, r.Close(""))
	run, err := store.Open(r.Run.Dir)
	Must(r.t, err)
	return run
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Hostile is text that some terminal, log, page or spreadsheet would act on.
var Hostile = []string{
	`<img src=x onerror=alert(1)></script><script>alert(2)</script><!--`,
	"\x1b[2J\x1b]0;title\x07\x1b]8;;x\x1b\\\u009b31m\x00\x08\x7f\rover",
	"\u202egpj.exe\u2066\u2028\ufeff\uffff\U000e0041",
	"=HYPERLINK(\"x\");=1+1\t+1\n@SUM(A1)",
	" \t-2+3",
	"::set-output name=a::b\n  ::error::c\r::stop-commands::d ##[error]e ##vso[task.setvariable]f %0A::add-mask::g",
	"`` ` | [link](javascript:alert(3)) ![i](x) www.example.com @user \\| <b>\n```\n# title\n````",
	`]]></failure></testcase>"'&amp;`,
}

// HostileSpec is a run that has text in every place that a pack, a model or a
// forger can put it. Its attempts fail, error, are skipped, pass and are unrun.
func HostileSpec(text string) Spec {
	raw, _ := wire.Marshal(map[string]any{
		text: text, "op": text, "script": text, "stdout": text, "exitCode": 1, "method": text, "reference": text, "reasons": text, "choice": text,
	})
	files := []transcript.File{{Filename: text, MimeType: text, Data: []byte(text)}}
	problem := &fault.Error{Code: fault.Code(text), Message: text, Hint: text, Stack: text}
	return Spec{
		Name: text, Agents: []string{text, "other"}, Runs: 2,
		Evals: []pack.Entry{{ID: text, Count: new(3), Description: text, Tags: []string{text}, Loc: "main.ts:1"}},
		Files: map[string]pack.File{"main.ts": {Data: []byte(text)}},
		Fill: func(a *record.Attempt) {
			a.Outcome = []record.Outcome{record.Failed, record.Passed, record.Errored, record.Skipped, record.Passed, ""}[a.Seq%6]
			a.Model, a.Metadata = text, raw
			a.Assertions = []record.Assertion{
				{Name: text, Severity: record.Soft, Score: 0.5, Expected: text, Actual: text, Detail: text, Group: text, Loc: text + ":1"},
				{Name: text, Severity: record.Severity(text), Passed: true, Score: 1, Loc: "main.ts:1"},
			}
			switch a.Outcome {
			case record.Errored:
				a.Error, a.Loc = problem, text
			case record.Skipped:
				a.SkipReason = text
			}
			a.Evidence = record.Evidence{
				Log: text, Diff: []record.Change{{Path: text, Kind: text, Before: "old\n", After: text}, {Path: text, Omitted: text}},
				Effects: []record.Effect{
					{Kind: record.SendEffect, Input: &transcript.Input{Text: text, Files: files}, Turn: hostileTurn(text, raw, files)},
					{Kind: record.JudgeEffect, Request: raw, Reply: raw},
					{Kind: record.SandboxEffect, Request: raw, Reply: raw},
					{Kind: record.EffectKind(text), Request: raw, Error: problem},
				},
			}
		},
	}
}

func hostileTurn(text string, raw wire.Raw, files []transcript.File) *transcript.Turn {
	turn := &transcript.Turn{Status: transcript.Status(text), Data: raw}
	for _, kind := range []transcript.EventType{
		transcript.Message, transcript.ActionCalled, transcript.ActionResult, transcript.SubagentCalled, transcript.SubagentCompleted,
		transcript.InputRequested, transcript.Thinking, transcript.Compaction, transcript.Error, transcript.EventType(text),
	} {
		turn.Events = append(turn.Events, transcript.Event{
			Type: kind, Role: text, Text: text, CallID: text, Name: text, Input: raw, Output: raw, Status: transcript.Status(text),
			RemoteURL: text, Reason: text, Message: text, Files: files,
			Request: &transcript.InputRequest{Prompt: text, Options: []transcript.Option{{ID: text, Label: text}}},
		})
	}
	return turn
}
