package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/config"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

const (
	collectInterval = 250 * time.Millisecond
	// storePatience is how long the store may fail before the submitter gives up. The workers go on.
	storePatience = 30 * time.Second
	quietWait     = 5 * time.Second
	leastPatience = 4 * heartbeatInterval
)

// submitter follows one run.
type submitter struct {
	*Temporal
	*link
	options engine.Options
	job     job
	inbox   *inbox
	spent   store.Spent
	// atWork means that a workflow may still need the run's blobs.
	atWork bool
}

// Run implements cli.Cluster.
func (t *Temporal) Run(ctx context.Context, id string, loaded *pack.Pack, begun *store.Run, options engine.Options) (*engine.Result, error) {
	if t.patience < leastPatience {
		return nil, fault.New(fault.Usage, "--worker-timeout must be at least %s", leastPatience)
	}
	request, err := requestOf(loaded, options)
	if err != nil {
		return nil, err
	}
	connected, err := t.connect(ctx, options)
	if err != nil {
		return nil, err
	}
	defer connected.close()
	s := &submitter{
		Temporal: t, link: connected, options: options, job: job{Run: id, Pack: loaded.Digest(), Request: request},
		inbox: &inbox{Observer: options.Observer, shelf: connected.shelf, id: id}, atWork: begun != nil,
	}
	defer func() {
		if !s.atWork {
			s.inbox.clear(context.WithoutCancel(ctx))
		}
	}()
	if err := s.shelf.WriteAll(ctx, id+packSuffix, loaded.Bytes, nil); err != nil {
		return nil, fault.Within("writing to the store", err)
	}
	options.Observer, options.Spent = s.inbox, func() store.Spent { return s.spent }
	produce := func(seqs []int, emit func(*record.Attempt) error) error {
		s.inbox.expect(seqs, emit)
		return s.finish(ctx)
	}
	if begun != nil {
		if s.spent, err = engine.SpentBy(begun); err != nil {
			return nil, err
		}
		s.job.Header = &begun.Header
		return engine.Continue(ctx, begun, false, options, produce)
	}
	if s.job.Header, err = s.plan(ctx); err != nil {
		return nil, err
	}
	header := s.job.Header
	header.Shard, header.Project, header.Invocation = options.Shard, options.Project, options.Invocation
	attempts, err := header.Plan(&loaded.Manifest.Listing)
	if err != nil {
		return nil, err
	}
	header.Count(attempts)
	return engine.Record(ctx, loaded, *header, options, func(emit func(*record.Attempt) error) error {
		return produce(slices.Collect(attempts.Seqs(0, attempts.End())), emit)
	})
}

// requestOf folds in the submitter's config, but for its agents and judges: the workers have their own.
func requestOf(loaded *pack.Pack, options engine.Options) (request config.Request, err error) {
	request, own := options.Request, options.Config
	if keys := slices.Concat(request.Keys, own.Keys); len(keys) > 0 {
		if err := loaded.RequireSigner(keys); err != nil {
			return request, err
		}
	}
	if request.Experiment == "" {
		request.Runs = cmp.Or(request.Runs, own.Runs)
	}
	request.Strict, request.Allow = request.Strict || own.Strict, slices.Concat(request.Allow, own.Allow)
	request.BudgetUSD, request.MaxTokens = cmp.Or(request.BudgetUSD, own.Budget), cmp.Or(request.MaxTokens, own.MaxTokens)
	request.Limits, err = own.ResolveLimits(request.Limits)
	return request, err
}

// plan has a worker write the run's header, since only the workers know the agents.
func (s *submitter) plan(ctx context.Context) (*store.Header, error) {
	key, err := s.shelf.putJob(ctx, &s.job)
	if err != nil {
		return nil, err
	}
	planning, err := s.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: s.workflowID() + "-plan", TaskQueue: s.queue}, planWorkflow, key)
	if err != nil {
		return nil, fault.Within("Temporal", err)
	}
	defer time.AfterFunc(quietWait, func() {
		fmt.Fprintf(s.options.Stderr, "waiting for a `wasmeval-cluster worker` on the queue %s\n", s.queue)
	}).Stop()
	var agreed agreement
	if err := planning.Get(ctx, &agreed); err != nil {
		_ = s.client.TerminateWorkflow(context.WithoutCancel(ctx), planning.GetID(), "", "the submitter has left")
		return nil, fault.Within("Temporal", err)
	}
	if agreed.Refusal != nil {
		return nil, agreed.Refusal
	}
	planned, _, err := s.shelf.getJob(ctx, agreed.Job)
	if err != nil {
		return nil, err
	}
	return planned.Header, nil
}

func (s *submitter) workflowID() string { return "wasmeval-" + s.job.Run }

// finish follows any workflow that an earlier submitter left, and then starts one for what is still missing.
func (s *submitter) finish(ctx context.Context) error {
	if s.atWork {
		// What stopped that one may have been put right since.
		if _, err := s.follow(ctx); err != nil {
			return err
		}
	}
	if s.job.Seqs = s.inbox.missing(); len(s.job.Seqs) == 0 {
		return nil
	}
	key, err := s.shelf.putJob(ctx, &s.job)
	if err != nil {
		return err
	}
	first := round{key, s.patience, dealer{Todo: []span{{0, len(s.job.turnStarts()) - 1}}, Spent: s.spent}}
	s.atWork = true
	// An interrupt here must not leave a workflow that nobody cancels.
	if _, err := s.client.ExecuteWorkflow(context.WithoutCancel(ctx), client.StartWorkflowOptions{ID: s.workflowID(), TaskQueue: s.queue}, runWorkflow, first); err != nil {
		return fault.Within("Temporal", err)
	}
	stop, err := s.follow(ctx)
	switch missing := len(s.inbox.missing()); {
	case err != nil || missing == 0:
		return err
	case stop != nil:
		return stop
	default:
		return fault.New(fault.Usage, "the results of %d attempts are not in the store", missing).WithHint("give the same command again, with this run as --out")
	}
}

// follow collects results until the workflow has ended. An interrupt cancels
// the workflow, and gives the workers a moment to hand in what they have.
func (s *submitter) follow(interrupted context.Context) (stop *fault.Error, err error) {
	ctx, leave := context.WithCancel(context.WithoutCancel(interrupted))
	defer leave()
	defer context.AfterFunc(interrupted, func() {
		time.AfterFunc(handBackTimeout, leave)
		_ = s.client.CancelWorkflow(ctx, s.workflowID(), "")
	})()
	var ended outcome
	result := make(chan error, 1)
	go func() { result <- s.client.GetWorkflow(ctx, s.workflowID(), "").Get(ctx, &ended) }()

	for lastGood, ticks := time.Now(), time.Tick(collectInterval); ; {
		select {
		case <-ticks:
		case err := <-result:
			_, forgotten := errors.AsType[*serviceerror.NotFound](err)
			if _, over := errors.AsType[*temporal.WorkflowExecutionError](err); over {
				ended.Stop = fault.New(fault.Usage, "Temporal: %w", err)
			} else if err != nil && !forgotten {
				return nil, fault.Within("Temporal", err)
			}
			s.atWork, s.spent = false, store.Spent{Tokens: max(s.spent.Tokens, ended.Spent.Tokens), USD: max(s.spent.USD, ended.Spent.USD)}
		}
		switch err := s.inbox.collect(ctx); {
		case err == nil && !s.atWork:
			return ended.Stop, interrupted.Err()
		case err == nil:
			lastGood = time.Now()
		case time.Since(lastGood) > storePatience || ctx.Err() != nil:
			return nil, fault.New(fault.Usage, "collecting results: %w", err).WithHint("the workers go on; give the same command again, with this run as --out")
		}
	}
}
