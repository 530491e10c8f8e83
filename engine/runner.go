package engine

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"
	"time"

	"github.com/wasmeval/wasmeval/engine/config"
	"github.com/wasmeval/wasmeval/engine/meter"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/engine/vm"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

// Preview is what a run would do.
type Preview struct {
	Header store.Header
	Plan   *plan.Plan
	Setup  *config.Setup
}

// Plan works out a run from the pack's manifest alone. It runs and contacts nothing.
func Plan(loaded *pack.Pack, options Options) (*Preview, error) {
	options = options.withDefaults()
	setup, err := options.Config.Resolve(options.Request, &loaded.Manifest, options.Dir)
	if err != nil {
		return nil, err
	}
	return previewOf(loaded, setup, options)
}

func previewOf(loaded *pack.Pack, setup *config.Setup, options Options) (*Preview, error) {
	if err := loaded.Manifest.Within(setup.Limits); err != nil {
		return nil, err
	}
	header := store.Header{
		Wasmeval: Version(), Meter: meter.Version, Started: time.Now().UTC().Truncate(time.Millisecond),
		Settings: setup.Settings, Shard: options.Shard, Project: options.Project, Invocation: options.Invocation,
	}
	attempts, err := header.Plan(&loaded.Manifest.Listing)
	if err != nil {
		return nil, err
	}
	header.Count(attempts)
	return &Preview{header, attempts, setup}, nil
}

// Runner makes a plan's attempts against live agents. Run is the usual way to use one.
type Runner struct {
	*Preview
	executor *executor
	world    *world
	pacer    *pacer
}

// NewRunner refuses a run that lacks a grant or a working judge, and initialises the pack.
func NewRunner(ctx context.Context, loaded *pack.Pack, preview *Preview, options Options) (*Runner, error) {
	options = options.withDefaults()
	if err := preview.Permitted(loaded); err != nil {
		return nil, err
	}
	outside, err := newWorld(preview.Setup, options)
	if err != nil {
		return nil, err
	}
	attempts, err := newExecutor(ctx, loaded, &preview.Header.Settings, vm.Options{CacheDir: options.CacheDir})
	if err != nil {
		return nil, errors.Join(err, outside.close())
	}
	runner := &Runner{preview, attempts, outside, newPacer(outside.ledger)}
	if err := outside.preflight(ctx, loaded, preview.Plan); err != nil {
		return nil, errors.Join(err, runner.Close())
	}
	return runner, nil
}

// Close ends the agents' processes and frees the pack's instances.
func (r *Runner) Close() error { return errors.Join(r.world.close(), r.executor.guest.Close()) }

// Spent is what the agents and judges have used so far.
func (r *Runner) Spent() (spent store.Spent) {
	spent.Tokens, spent.USD = r.world.ledger.Spent()
	return spent
}

// Allow replaces the limits on spending with this much more, for a runner that
// has only a share of a run's budget. It must not be called during Execute.
func (r *Runner) Allow(more store.Spent) { r.world.ledger.Allow(more.Tokens, more.USD) }

// Execute makes the given attempts of the plan, and hands each record to emit,
// from several goroutines. It stops early, with the reason, when the budget is
// spent or at an error that every attempt would meet.
func (r *Runner) Execute(ctx context.Context, seqs iter.Seq[int], emit func(*record.Attempt) error) error {
	turnSize := 1
	if r.Header.EarlyExit {
		turnSize = r.Header.Runs
	}
	// A spent budget lets the attempts in flight finish, as they are paid for.
	var spent atomic.Pointer[error]
	turns := func(yield func([]int) bool) {
		for turn := range inTurns(seqs, turnSize) {
			if spent.Load() != nil || !yield(turn) {
				return
			}
		}
	}
	err := inHandfuls(ctx, r.workers(), jobsInAHandful, turns, func(ctx context.Context, turn []int) error {
		exhausted, err := r.takeTurn(ctx, turn, emit)
		if exhausted != nil {
			spent.Store(&exhausted)
		}
		return err
	})
	if reason := spent.Load(); err == nil && reason != nil {
		return *reason
	}
	return err
}

// takeTurn makes attempts one after another, until one passes or the limits on spending allow no more.
func (r *Runner) takeTurn(ctx context.Context, turn []int, emit func(*record.Attempt) error) (exhausted, err error) {
	var claim vm.Claim
	defer claim.Release()
	for _, seq := range turn {
		claim.Release()
		r.pacer.begin()
		if exhausted := r.world.ledger.Exhausted(); exhausted != nil {
			r.pacer.end(nil)
			return exhausted, nil
		}
		slot := r.Plan.Slot(seq)
		attempt, err := r.executor.attempt(ctx, slot, r.world.around(slot), &claim)
		r.pacer.end(attempt)
		if err != nil {
			return nil, err
		}
		if err := emit(attempt); err != nil || attempt.Outcome == record.Passed {
			return nil, err
		}
	}
	return nil, nil
}

func (r *Runner) workers() int { return min(r.Setup.Concurrency, r.executor.guest.MaxConcurrency()) }
