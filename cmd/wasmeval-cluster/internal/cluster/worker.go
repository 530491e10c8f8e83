package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const (
	// A worker hears of a cancellation in the reply to a heartbeat.
	heartbeatInterval = 500 * time.Millisecond
	handBackTimeout   = 20 * time.Second
	idleTimeout       = time.Minute
)

// station is a worker process. It runs one batch at a time.
type station struct {
	*link
	offer *offer

	mu sync.Mutex
	// open keeps jobs' instances, agents and judges from one batch to the next.
	open map[string]*openJob
}

type openJob struct {
	*job
	starts []int
	runner *engine.Runner
	idle   *time.Timer
}

// Work implements cli.Cluster.
func (t *Temporal) Work(ctx context.Context, options engine.Options) error {
	offered, err := newOffer(options, t.models)
	if err != nil {
		return err
	}
	connected, err := t.connect(ctx, options)
	if err != nil {
		return err
	}
	defer connected.close()
	s := &station{link: connected, offer: offered, open: map[string]*openJob{}}
	defer s.closeJobs()

	broken := make(chan error, 1)
	poller := worker.New(s.client, t.queue, worker.Options{
		MaxConcurrentActivityExecutionSize: 1, MaxConcurrentActivityTaskPollers: 1, DisableEagerActivities: true,
		MaxHeartbeatThrottleInterval: heartbeatInterval, WorkerStopTimeout: handBackTimeout,
		OnFatalError: func(err error) { broken <- err },
	})
	poller.RegisterWorkflowWithOptions(agree, workflow.RegisterOptions{Name: planWorkflow})
	poller.RegisterWorkflowWithOptions(conduct, workflow.RegisterOptions{Name: runWorkflow})
	poller.RegisterActivityWithOptions(s.agree, activity.RegisterOptions{Name: agreeActivity})
	poller.RegisterActivityWithOptions(s.runBatch, activity.RegisterOptions{Name: batchActivity})
	if err := poller.Start(); err != nil {
		return fault.Within("Temporal", err)
	}
	s.log("waiting for runs on the queue %s, to make %d attempts at a time", t.queue, offered.most.Concurrency)
	select {
	case <-ctx.Done():
		poller.Stop()
		return nil
	case err := <-broken:
		return fault.Within("Temporal", err)
	}
}

func (s *station) log(format string, args ...any) {
	fmt.Fprintf(s.offer.options.Stderr, "%s %s\n", time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// refusal is an error as the submitter sees it.
func (s *station) refusal(err error) *fault.Error {
	s.log("stopping a run: %v", err)
	host, _ := os.Hostname()
	return fault.From(fault.Within("worker "+host, err), fault.Usage)
}

func (s *station) agree(ctx context.Context, key string) (agreed agreement, _ error) {
	asked, loaded, err := s.shelf.getJob(ctx, key)
	var preview *engine.Preview
	if err == nil {
		preview, _, err = s.offer.plan(asked, loaded)
	}
	if err == nil && asked.Header == nil {
		asked.Header = &preview.Header
		agreed.Job, err = s.shelf.putJob(ctx, asked)
	}
	if err != nil {
		return agreement{Refusal: s.refusal(err)}, nil
	}
	agreed.terms = terms{store.Spent{Tokens: preview.Setup.Spend.MaxTokens, USD: preview.Setup.Spend.BudgetUSD}, preview.Setup.Concurrency}
	return agreed, nil
}

// runBatch returns an error only if the batch's results are lost.
func (s *station) runBatch(ctx context.Context, dealt batch) (receipt, error) {
	defer beat(ctx)()
	execution := activity.GetInfo(ctx).WorkflowExecution
	// Without this signal the next batch is dealt later, when this one ends.
	_ = s.client.SignalWorkflow(ctx, execution.ID, execution.RunID, startedSignal, dealt.Number)
	s.mu.Lock()
	defer s.mu.Unlock()

	working, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		select {
		case <-activity.GetWorkerStopChannel(ctx):
			stop()
		case <-working.Done():
		}
	}()

	answer := receipt{Left: []span{dealt.Turns}}
	opened, before, stopped := s.openJob(working, dealt)
	if stopped == nil {
		defer opened.idle.Reset(idleTimeout)
		// What is finished is saved, even if the batch is recalled.
		results, err := newBatchWriter(context.WithoutCancel(ctx), s.shelf, opened, dealt.Turns)
		if err != nil {
			return answer, err
		}
		started := time.Now()
		stopped = opened.runner.Execute(working, results.seqs(), results.add)
		if err := results.close(); err != nil {
			return answer, err
		}
		answer = receipt{Left: results.left(), Spent: minus(opened.runner.Spent(), before), Seconds: time.Since(started).Seconds(), Short: results.short}
		s.log("run %s: batch %d made %d attempts in %.1fs", opened.Run, dealt.Number, results.written, answer.Seconds)
	}
	coded, isCoded := errors.AsType[*fault.Error](stopped)
	switch {
	case stopped == nil || working.Err() != nil:
	case isCoded && coded.Code == fault.Budget && !coded.Fatal:
		answer.Short = true
	default:
		answer.Stop = s.refusal(stopped)
	}
	return answer, nil
}

// beat sends heartbeats until it is stopped, which is also while a recalled batch saves its results.
func beat(ctx context.Context) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for ticks := time.Tick(heartbeatInterval); ; {
			select {
			case <-ticks:
				activity.RecordHeartbeat(ctx)
			case <-stopped:
				return
			}
		}
	}()
	return func() { close(stopped) }
}

// openJob returns a job whose runner may spend the batch's lease, and what that had spent before.
func (s *station) openJob(ctx context.Context, dealt batch) (opened *openJob, before store.Spent, err error) {
	if opened = s.open[dealt.Job]; opened != nil {
		opened.idle.Stop()
		before = opened.runner.Spent()
	} else if opened, err = s.load(ctx, dealt); err != nil {
		return nil, before, err
	}
	opened.runner.Allow(minus(plus(before, s.offer.cap(dealt.Lease, before)), opened.runner.Spent()))
	return opened, before, nil
}

func (s *station) load(ctx context.Context, dealt batch) (*openJob, error) {
	asked, loaded, err := s.shelf.getJob(ctx, dealt.Job)
	if err != nil {
		return nil, err
	}
	preview, options, err := s.offer.plan(asked, loaded)
	if err != nil {
		return nil, err
	}
	for _, seq := range asked.Seqs {
		if asked.Header == nil || !preview.Plan.Holds(seq) {
			return nil, fault.New(fault.Usage, "the job names an attempt that is not in its plan")
		}
	}
	// Checking the judges comes out of the first lease.
	lease := s.offer.cap(dealt.Lease, store.Spent{})
	preview.Setup.Spend.MaxTokens, preview.Setup.Spend.BudgetUSD = lease.Tokens, lease.USD
	runner, err := engine.NewRunner(ctx, loaded, preview, options)
	if err != nil {
		return nil, err
	}
	opened := &openJob{job: asked, starts: asked.turnStarts(), runner: runner}
	opened.idle = time.AfterFunc(idleTimeout, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.closeJob(dealt.Job)
	})
	opened.idle.Stop()
	s.open[dealt.Job] = opened
	return opened, nil
}

func (s *station) closeJob(key string) {
	if opened := s.open[key]; opened != nil {
		delete(s.open, key)
		if err := opened.runner.Close(); err != nil {
			s.log("run %s: %v", opened.Run, err)
		}
	}
}

func (s *station) closeJobs() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range s.open {
		s.closeJob(key)
	}
}
