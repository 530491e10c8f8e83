package cluster

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/wasmeval/wasmeval/cmd/wasmeval-cluster/internal/temporaltest"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

// Slow attempts make for the smallest batches, and so for the most events. To
// spare the wait, the activity only says that it was slow.
func TestLiveAMillionSlowAttemptsStayInsideTemporalsLimits(t *testing.T) {
	testenv.Live(t)
	const attempts, concurrency = 1_000_000, 256
	_, connected := temporaltest.Start(t)
	var made atomic.Int64
	poller := worker.New(connected, "slow", worker.Options{MaxConcurrentActivityExecutionSize: 3})
	poller.RegisterWorkflowWithOptions(conduct, workflow.RegisterOptions{Name: runWorkflow})
	poller.RegisterActivityWithOptions(func(ctx context.Context, dealt batch) (receipt, error) {
		made.Add(int64(dealt.Turns.size()))
		err := connected.SignalWorkflow(ctx, "slow", "", startedSignal, dealt.Number)
		return receipt{Seconds: 3600, Spent: store.Spent{Tokens: int64(dealt.Turns.size())}}, err
	}, activity.RegisterOptions{Name: batchActivity})
	if err := poller.Start(); err != nil {
		t.Fatal(err)
	}
	defer poller.Stop()

	first := round{"job", time.Minute, dealer{terms: terms{store.Spent{Tokens: 1e9}, concurrency}, Todo: []span{{0, attempts}}}}
	run, err := connected.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: "slow", TaskQueue: "slow"}, runWorkflow, first)
	if err != nil {
		t.Fatal(err)
	}
	firstRun := run.GetRunID()
	var ended outcome
	if err := run.Get(t.Context(), &ended); err != nil || ended.Stop != nil || made.Load() != attempts || ended.Spent.Tokens != attempts {
		t.Fatalf("%d attempts were made, ending with %+v and %v", made.Load(), ended, err)
	}
	if histories := temporaltest.CheckHistories(t, connected, "slow", firstRun); histories < 3 {
		t.Errorf("there were only %d histories", histories)
	}
}
