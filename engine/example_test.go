package engine_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/config"
	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

// geographer is an agent that knows one capital.
type geographer struct{}

func (geographer) NewSession(agent.SessionOptions) agent.Session { return conversation{} }
func (geographer) Close() error                                  { return nil }

// conversation is where an agent would keep its history.
type conversation struct{}

func (conversation) Close() {}

func (conversation) Send(_ context.Context, input transcript.Input) (transcript.Turn, error) {
	answer := "I don't know."
	if input.Text == "What is the capital of France?" {
		answer = "Paris."
	}
	return transcript.Turn{
		Status: transcript.Completed,
		Events: []transcript.Event{{Type: transcript.Message, Role: transcript.Assistant, Text: answer}},
	}, nil
}

// This builds a project, runs it against an agent written in Go, and reads the results.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "wasmeval")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	loaded, err := engine.Load(ctx, "testdata/capitals", engine.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := engine.Run(ctx, loaded, engine.Options{
		Request: config.Request{Agents: []string{"geographer"}, Custom: map[string]agent.Agent{"geographer": geographer{}}},
		Out:     dir,
	})
	if err != nil {
		log.Fatal(err)
	}
	for attempt, err := range result.Run.Results() {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(attempt.ID, attempt.Outcome)
	}
	fmt.Println(result.Summary.Counts.Passed, "of", result.Summary.Counts.Finished(), "passed")
	// Output:
	// capitals/0000 passed
	// capitals/0001 failed
	// 1 of 2 passed
}
