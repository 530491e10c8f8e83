package engine

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/wasmeval/wasmeval/engine/meter"
	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/engine/vm"
	"github.com/wasmeval/wasmeval/hostfns"
)

const mostDifferences = 100

// ReplayOptions says how to replay.
type ReplayOptions struct {
	CacheDir string
	// Interpreter runs the pack in wazero's interpreter, as a check on its compiler.
	Interpreter bool
}

// Replayed is the verdict on a run.
type Replayed struct {
	Attempts   int `json:"attempts"`
	Reproduced int `json:"reproduced"`
	// FuelCompared is false for a run that another version of the meter measured.
	FuelCompared bool `json:"fuelCompared"`
	// Differences holds the first ones, in plan order.
	Differences []Difference `json:"differences"`
}

// Difference is the first point at which an attempt departed from its record.
type Difference struct {
	store.Slot
	What     string `json:"what"`
	Recorded string `json:"recorded,omitempty"`
	Replayed string `json:"replayed,omitempty"`
}

// Replay executes every recorded attempt again, answering it from the journal
// alone. It runs under the run's own limits, so check a stranger's first.
func Replay(ctx context.Context, run *store.Run, options ReplayOptions) (*Replayed, error) {
	stored, err := openRecords(run)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	loaded, _ := run.Pack()
	again, err := newExecutor(ctx, loaded, &run.Header.Settings, vm.Options{CacheDir: options.CacheDir, Interpreter: options.Interpreter})
	if err != nil {
		return nil, err
	}
	defer again.guest.Close()

	replayed := &Replayed{Attempts: len(stored.Entries), FuelCompared: run.Header.Meter == meter.Version}
	var tallying sync.Mutex
	err = inParallel(ctx, min(runtime.GOMAXPROCS(0), again.guest.MaxConcurrency()), stored.all(), func(ctx context.Context, job storedAttempt) error {
		difference, err := again.replay(ctx, stored.plan, job, replayed.FuelCompared)
		if err != nil {
			return err
		}
		tallying.Lock()
		defer tallying.Unlock()
		replayed.add(difference)
		return nil
	})
	return replayed, err
}

// replay returns nil for an attempt that reproduces.
func (e *executor) replay(ctx context.Context, attempts *plan.Plan, job storedAttempt, withFuel bool) (difference *Difference, err error) {
	if !attempts.Holds(job.seq) {
		return &Difference{Slot: store.Slot{Seq: job.seq}, What: "the run's plan has no such attempt"}, nil
	}
	slot := attempts.Slot(job.seq)
	recorded, damage := job.read()
	if recorded != nil {
		repeated, err := e.attempt(ctx, slot, hostfns.Config{Recorded: recorded}, nil)
		if err != nil {
			return nil, err
		}
		difference = firstDifference(recorded, repeated, withFuel)
	}
	if difference == nil && damage != nil {
		difference = &Difference{What: describeDamage(damage)}
	}
	if difference != nil {
		difference.Slot = e.settings.Describe(slot)
	}
	return difference, nil
}

func (r *Replayed) add(difference *Difference) {
	if difference == nil {
		r.Reproduced++
		return
	}
	at, _ := slices.BinarySearchFunc(r.Differences, difference.Seq, func(d Difference, seq int) int { return cmp.Compare(d.Seq, seq) })
	r.Differences = slices.Insert(r.Differences, at, *difference)
	r.Differences = r.Differences[:min(len(r.Differences), mostDifferences)]
}

func describeDamage(err error) string {
	if errors.Is(err, store.ErrDigest) {
		return store.ErrDigest.Error()
	}
	return err.Error()
}
