package view_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"testing"

	"github.com/wasmeval/wasmeval/engine/internal/runtest"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/view"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// serve starts a viewer for the length of the test, and returns its address.
func serve(t testing.TB, runs view.Runs) string {
	t.Helper()
	server, err := view.Listen(runs, 0)
	runtest.Must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- server.Serve(ctx) }()
	t.Cleanup(func() {
		stop()
		runtest.Must(t, <-stopped)
	})
	return server.URL()
}

func only(dirs ...string) view.Runs { return func() ([]string, error) { return dirs, nil } }

// sums is a run of one agent in which every tenth eval fails.
func sums(evals int) runtest.Spec {
	return runtest.Spec{
		Name: "sums", Agents: []string{"calculator"}, Evals: []pack.Entry{{ID: "sums", Count: &evals}},
		Fill: func(a *record.Attempt) {
			a.Outcome, a.Assertions = record.Passed, []record.Assertion{
				{Name: "succeeded", Severity: record.Gate, Score: 1, Passed: true},
				{Name: "includes", Severity: record.Gate, Score: 1, Passed: true},
				{Name: "equals", Severity: record.Gate, Score: 1, Passed: true},
			}
			if a.Seq%10 == 0 {
				a.Outcome, a.Assertions[2].Score, a.Assertions[2].Passed = record.Failed, 0, false
			}
			a.Evidence.Effects = []record.Effect{send(fmt.Sprintf("What is %d + 1?", a.Seq), say(fmt.Sprintf("It is %d.", a.Seq+1)))}
		},
	}
}

func say(text string) transcript.Event {
	return transcript.Event{Type: transcript.Message, Role: transcript.Assistant, Text: text}
}

func send(prompt string, events ...transcript.Event) record.Effect {
	return record.Effect{
		Kind: record.SendEffect, DurationMs: 840,
		Input: &transcript.Input{Text: prompt}, Turn: &transcript.Turn{Events: events, Status: transcript.Completed},
	}
}

const refundSource = `import { defineEval } from "wasmeval";

export default defineEval({
  async test(t) {
    await t.send("The mug in order 1042 arrived cracked. Can I have a refund?");
    t.calledTool("find_order", { input: { id: 1042 } });
    // The policy allows a full refund.
    t.check(t.reply, includes("$18.00"));
    t.judge.autoevals.closedQA("Is it polite?").atLeast(0.7);
  },
});
`

// support has three agents, three runs of each eval, and every kind of evidence.
// Of the first eval, the last agent's second attempt fails and the rest pass.
// The only errors are in "shipping", and "tone" is skipped.
func support() runtest.Spec {
	random := rand.New(rand.NewPCG(1, 1))
	skill := map[string]float64{"large": 0.93, "medium": 0.8, "small": 0.55}
	price := map[string]float64{"large": 0.012, "medium": 0.004, "small": 0.0007}
	entry := func(id string, count int, tag string) pack.Entry {
		return pack.Entry{ID: id, Count: &count, Tags: []string{tag}, Description: "Handles a question about " + id, Loc: "evals/refund.eval.ts:3"}
	}
	return runtest.Spec{
		Name: "support", Agents: []string{"large", "medium", "small"}, Runs: 3,
		Evals: []pack.Entry{entry("refunds", 20, "money"), entry("shipping", 10, "tools"), entry("tone", 1, "style")},
		Files: map[string]pack.File{"evals/refund.eval.ts": {Data: []byte(refundSource)}},
		Fill: func(a *record.Attempt) {
			passed := a.Seq != 7 && (a.Seq < 9 || random.Float64() < skill[a.Agent])
			answerRefund(a, passed, random.Float64() < 0.9)
			a.Usage = &transcript.Usage{InputTokens: 900, OutputTokens: 40 + random.Int64N(200), CostUSD: new(price[a.Agent]), CostEstimated: true}
			a.JudgeUsage = &transcript.Usage{InputTokens: 300, OutputTokens: 40, CostUSD: new(0.0002)}
			a.Fuel, a.MemoryBytes, a.DurationMs = 1_204_332, 6<<20, 2000*skill[a.Agent]*(0.5+random.Float64())
			switch {
			case a.Seq == 186 || a.Seq == 205:
				a.Outcome, a.Assertions, a.Evidence = record.Errored, nil, record.Evidence{}
				a.Error = &fault.Error{Code: fault.Timeout, Message: "reached the timeout limit of 10m0s", Hint: "raise it with --timeout 20m0s"}
			case a.ID == "tone/0000":
				a.Outcome, a.Assertions, a.SkipReason = record.Skipped, nil, "needs a voice model"
			}
		},
	}
}

func answerRefund(a *record.Attempt, passed, polite bool) {
	score := map[bool]float64{true: 1}
	reply := "I'm sorry about the mug. I have refunded $18.00 to your card; it should arrive within three days."
	if a.Outcome = record.Passed; !passed {
		a.Outcome, reply = record.Failed, "That is a pity. I can offer you a $5 voucher towards your next order."
	}
	polite = polite || a.Seq < 9
	a.Assertions = []record.Assertion{
		{Name: "calledTool(find_order)", Severity: record.Gate, Score: 1, Passed: true, Loc: "evals/refund.eval.ts:6"},
		{Name: "includes", Severity: record.Gate, Score: score[passed], Passed: passed, Expected: `"$18.00"`, Actual: reply, Loc: "evals/refund.eval.ts:8"},
		{Name: "judge:closedQA", Severity: record.Soft, Threshold: new(0.7), Score: score[polite], Passed: polite, Loc: "evals/refund.eval.ts:9"},
	}
	turn := send("The mug in order 1042 arrived cracked. Can I have a refund?",
		transcript.Event{Type: transcript.Thinking, Text: "I should look the order up before promising anything."},
		transcript.Event{Type: transcript.ActionCalled, CallID: "1", Name: "find_order", Input: wire.Raw(`{"id":1042}`)},
		transcript.Event{Type: transcript.ActionResult, CallID: "1", Status: transcript.Completed, Output: wire.Raw(`{"item":"mug","paid":18}`)},
		say(reply))
	turn.Input.Files = []transcript.File{{Filename: "mug.png", MimeType: "image/png", Data: picture()}}
	a.Evidence = record.Evidence{
		Log:  "looked up 1042",
		Diff: []record.Change{{Path: "ledger.csv", Kind: "modified", Before: "order,state\n1042,paid\n", After: "order,state\n1042,refunded\n"}},
		Effects: []record.Effect{
			turn,
			{Kind: record.SandboxEffect, Request: wire.Raw(`{"op":"run","command":"cat","args":["ledger.csv"]}`), Reply: wire.Raw(`{"stdout":"1042,refunded","stderr":"","exitCode":0}`)},
			{Kind: record.JudgeEffect, Request: wire.Raw(`{"method":"closedQA","reference":"Is it polite?"}`), Reply: wire.Raw(`{"score":1,"choice":"Y","reasons":"It shows sympathy."}`)},
		},
	}
}

func picture() []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewPaletted(image.Rect(0, 0, 60, 40), color.Palette{color.RGBA{R: 200, G: 150, B: 110, A: 255}}))
	return file.Bytes()
}
