package hostfns_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

func benchmarkAttempt(b *testing.B, reply transcript.Turn, script ...string) {
	config := standardConfig()
	config.Agent = agentFunc(func(context.Context, transcript.Input) (transcript.Turn, error) { return reply, nil })
	var functions []string
	var requests [][]byte
	for _, step := range script {
		function, request, _ := splitStep(step)
		functions, requests = append(functions, function), append(requests, []byte(request))
	}
	b.ReportAllocs()
	var finished *record.Attempt
	for b.Loop() {
		config.Tank = limits.NewTank(nil)
		attempt := hostfns.NewAttempt(b.Context(), config)
		for i, function := range functions {
			if _, err := attempt.Call(function, requests[i]); err != nil {
				b.Fatal(err)
			}
		}
		if finished = attempt.Finish(nil); finished.Outcome != record.Passed {
			b.Fatal(summary(finished), finished.Error)
		}
	}
	b.ReportMetric(float64(finished.Fuel), "fuel/op")
}

func saying(text string) transcript.Turn {
	return transcript.Turn{Status: transcript.Completed, Events: []transcript.Event{{Type: transcript.Message, Role: transcript.Assistant, Text: text}}}
}

func threeChecks(reply string) []string {
	const loc = `,"loc":"evals/sums.eval.ts:12:5"`
	return steps(send("What is 6 times 7?"), assert("succeeded", loc),
		checkValue(quoted(reply), `{"kind":"includes","expected":"42"}`, loc), checkValue(quoted(reply), `{"kind":"matches","expected":{"$regex":"is \\d+"}}`, loc))
}

func BenchmarkTypicalAttempt(b *testing.B) {
	benchmarkAttempt(b, saying("The answer is 42."), threeChecks("The answer is 42.")...)
}

func BenchmarkLongReply(b *testing.B) {
	for _, size := range []int{100_000, 1_000_000} {
		reply := strings.Repeat("word ", size/5) + "The answer is 42."
		b.Run(strconv.Itoa(size), func(b *testing.B) { benchmarkAttempt(b, saying(reply), threeChecks(reply)...) })
	}
}

func BenchmarkManyEvents(b *testing.B) {
	for _, events := range []int{1_000, 10_000, 100_000} {
		reply := transcript.Turn{Status: transcript.Completed, ToolObservability: true}
		for i := range events / 2 {
			id := strconv.Itoa(i)
			reply.Events = append(reply.Events,
				transcript.Event{Type: transcript.ActionCalled, CallID: id, Name: "look", Input: []byte(`{"page":` + id + `}`)},
				transcript.Event{Type: transcript.ActionResult, CallID: id, Status: transcript.Completed})
		}
		b.Run(strconv.Itoa(events), func(b *testing.B) {
			benchmarkAttempt(b, reply, send("go"), assert("noFailedActions", ""), assert("calledTool", `,"name":"look","match":{"input":{"page":{"$guest":0}}}`),
				settle, fmt.Sprintf(`check {"op":"answer","id":1,"answers":[true%s]}`, strings.Repeat(",false", events/2-1)))
		})
	}
}
