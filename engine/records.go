package engine

import (
	"iter"

	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

// records reads a run's attempts for several goroutines.
type records struct {
	*store.Index
	*store.Reader
	// plan is the one that numbered them.
	plan *plan.Plan
}

type storedAttempt struct {
	seq  int
	read func() (*record.Attempt, error)
}

func openRecords(run *store.Run) (*records, error) {
	attempts, err := run.Plan()
	if err != nil {
		return nil, err
	}
	index, err := run.Index()
	if err != nil {
		return nil, err
	}
	reader, err := run.NewReader()
	return &records{index, reader, attempts}, err
}

func (r *records) all() iter.Seq[storedAttempt] {
	return func(yield func(storedAttempt) bool) {
		for _, entry := range r.Entries {
			if !yield(storedAttempt{entry.Seq, r.Defer(entry.At)}) {
				return
			}
		}
	}
}
