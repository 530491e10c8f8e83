package report_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasmeval/wasmeval/engine/internal/runtest"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// quarterOfARun passes 250 of 1,000 attempts, and then lets 10 seconds go by on a fake clock.
func quarterOfARun(t *testing.T, options report.TerminalOptions) (stdout, stderr string) {
	var out, progress bytes.Buffer
	synctest.Test(t, func(*testing.T) {
		terminal := report.NewTerminal(&out, &progress, options)
		terminal.Start(store.Header{}, 1000)
		for range 250 {
			terminal.Finished(&record.Attempt{Result: record.Result{ID: "x", Outcome: record.Passed}})
		}
		time.Sleep(10*time.Second + time.Millisecond)
		terminal.Stop()
		terminal.Stop()
	})
	return out.String(), progress.String()
}

func TestProgressInALog(t *testing.T) {
	stdout, stderr := quarterOfARun(t, report.TerminalOptions{})
	if stdout != "" || !strings.HasSuffix(stderr, "\n… 250/1,000  ETA 30s  250 passed  10s\n") || strings.ContainsAny(stderr, "\r\x1b") {
		t.Errorf("stdout %q, stderr %q", stdout, stderr)
	}
	if stdout, stderr := quarterOfARun(t, report.TerminalOptions{Quiet: true}); stdout+stderr != "" {
		t.Errorf("quiet: stdout %q, stderr %q", stdout, stderr)
	}
	if stdout, _ := quarterOfARun(t, report.TerminalOptions{Verbose: true}); strings.Count(stdout, "✓ x") != 250 {
		t.Errorf("verbose: %q", stdout)
	}
}

func TestLiveProgressFitsAndIsErased(t *testing.T) {
	for _, width := range []int{25, 72, 120} {
		_, stderr := quarterOfARun(t, report.TerminalOptions{Live: true, Width: func() int { return width }})
		frames := strings.Split(stderr, "\r\x1b[K")
		last := frames[len(frames)-2]
		if frames[len(frames)-1] != "" || !strings.Contains(last, "ETA 30s") || len([]rune(last)) >= width {
			t.Errorf("at width %d the display ends with %q", width, frames[len(frames)-2:])
		}
	}
}

func TestAgentsThatDoNotFitGoBelow(t *testing.T) {
	var header store.Header
	for i := range 6 {
		header.Agents = append(header.Agents, store.Subject{Name: fmt.Sprint("openai:some-model-", i)})
	}
	tally := stats.NewCollector(header)
	for i, agent := range header.Agents {
		tally.Add(&record.Result{Seq: i, ID: "a", Agent: agent.Name, Attempt: 1, Outcome: record.Passed})
	}
	var out bytes.Buffer
	report.NewTerminal(&out, io.Discard, report.TerminalOptions{Width: func() int { return 80 }}).Summary(tally.Summary(), "my runs/1")
	for line := range strings.Lines(out.String()) {
		if len([]rune(line)) > 81 {
			t.Errorf("too wide: %s", line)
		}
	}
	if got := out.String(); strings.Count(got, "pass rate") != 3 || strings.Count(got, "some-model") != 6 || !strings.Contains(got, "view 'my runs/1'") {
		t.Error(got)
	}
}

func TestWrap(t *testing.T) {
	for text, want := range map[string]string{
		"one two three": "one two|three", "abcdefghijklmnop": "abcdefg|hijklmn|op", "日本語の文章": "日本語|の文章", "a bcdefghij": "a|bcdefgh|ij", "": "",
	} {
		if got := strings.Join(report.Wrap(text, 7), "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLongValuesStayInTheirColumn(t *testing.T) {
	var out bytes.Buffer
	terminal := report.NewTerminal(&out, io.Discard, report.TerminalOptions{Wrap: true, Width: func() int { return 40 }})
	missed := record.Assertion{Name: "includes", Actual: "Sorry, I cannot help with that at the moment."}
	terminal.Finished(&record.Attempt{Result: record.Result{ID: "a", Outcome: record.Failed, Assertions: []record.Assertion{missed}}})
	if want := "    actual    Sorry, I cannot help with\n              that at the moment.\n"; !strings.Contains(out.String(), want) {
		t.Error(out.String())
	}
}

func TestAttemptInFull(t *testing.T) {
	attempt := &record.Attempt{
		Result: record.Result{
			ID: "fix", Agent: "coder", Attempt: 2, Outcome: record.Failed, Fuel: 1234567, MemoryBytes: 2 << 20, DurationMs: 1500, Loc: "fix.ts:1",
			Usage: &transcript.Usage{InputTokens: 10, OutputTokens: 5},
			Assertions: []record.Assertion{
				{Name: "succeeded", Severity: record.Gate, Score: 1, Passed: true},
				{Name: "includes", Group: "reply", Severity: record.Gate, Expected: `"tests pass"`, Actual: `"Done."`, Loc: "fix.ts:4"},
			},
		},
		Evidence: record.Evidence{
			Log:  "one\ntwo\n",
			Diff: []record.Change{{Path: "sum.py", Kind: "modified", Before: "a - b\n", After: "a + b\n"}},
			Effects: []record.Effect{{Kind: record.SendEffect, Input: &transcript.Input{Text: "Fix sum.py"}, Turn: &transcript.Turn{
				Status: transcript.Completed,
				Events: []transcript.Event{
					{Type: transcript.ActionCalled, Name: "edit", Input: wire.Raw(`{"path":"sum.py"}`)},
					{Type: transcript.ActionResult, Status: transcript.Completed, Output: wire.Raw(`"ok"`)},
					{Type: transcript.Message, Text: "Done."},
				},
			}}},
		},
	}
	attempt.Evidence.Effects = append(attempt.Evidence.Effects,
		record.Effect{Kind: record.SandboxEffect, Request: wire.Raw(`{"op":"write","files":[{"path":"test.py"}]}`), Reply: wire.Raw(`{}`)},
		record.Effect{Kind: record.SandboxEffect, Request: wire.Raw(`{"op":"run","command":"pytest","args":["-q"]}`), Reply: wire.Raw(`{"stdout":"F\n1 failed","exitCode":1}`)},
		record.Effect{Kind: record.JudgeEffect, Request: wire.Raw(`{"method":"closedQA","reference":"Is it brief?"}`), Reply: wire.Raw(`{"score":1,"reasons":"One word."}`)})
	var out bytes.Buffer
	terminal := report.NewTerminal(&out, io.Discard, report.TerminalOptions{})
	terminal.Attempt(attempt)
	runtest.Must(t, terminal.Err())
	golden(t, "attempt.txt", out.String())

	terminal = report.NewTerminal(fullDisk{}, io.Discard, report.TerminalOptions{})
	if terminal.Attempt(attempt); !errors.Is(terminal.Err(), errFull) {
		t.Errorf("to a full disk: %v", terminal.Err())
	}
}

func TestTheSummarySaysHowToGoOn(t *testing.T) {
	for want, summary := range map[string]stats.Summary{
		"wasmeval view run\n":             {Counts: record.Counts{Failed: 1}},
		"wasmeval resume run\n":           {Counts: record.Counts{Unrun: 1}},
		"wasmeval resume run --errored\n": {Agents: []stats.Agent{{Errors: map[string]int{"agent": 1}}}},
		"no attempts\n":                   {Agents: []stats.Agent{{Errors: map[string]int{"guest": 1}}}},
		"--budget or --max-tokens\n":      {Agents: []stats.Agent{{Errors: map[string]int{"budget": 1}}}},
	} {
		var out bytes.Buffer
		if report.NewTerminal(&out, io.Discard, report.TerminalOptions{}).Summary(&summary, "run"); !strings.HasSuffix(out.String(), want) {
			t.Errorf("want an ending of %q in:\n%s", want, &out)
		}
	}
}
