package cluster

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

// inbox moves records from the store to the journal, each attempt once, however many workers made it.
type inbox struct {
	engine.Observer
	shelf *shelf
	id    string

	run    *store.Run
	seqs   []int
	had    []bool
	emit   func(*record.Attempt) error
	queued int64
	saved  atomic.Int64
	// read leads from a blob to the count of saved records at which it is no longer needed.
	read map[string]int64
}

func (b *inbox) Start(run *store.Run, attempts int) {
	b.run = run
	b.Observer.Start(run, attempts)
}

func (b *inbox) Finished(attempt *record.Attempt) {
	b.saved.Add(1)
	b.Observer.Finished(attempt)
}

// expect names the attempts that the journal lacks, in order.
func (b *inbox) expect(seqs []int, emit func(*record.Attempt) error) {
	b.seqs, b.had, b.emit, b.read = seqs, make([]bool, len(seqs)), emit, map[string]int64{}
}

func (b *inbox) missing() (seqs []int) {
	for i, seq := range b.seqs {
		if !b.had[i] {
			seqs = append(seqs, seq)
		}
	}
	return seqs
}

func (b *inbox) accept(attempt *record.Attempt) error {
	at, expected := slices.BinarySearch(b.seqs, attempt.Seq)
	if !expected || b.had[at] {
		return nil
	}
	b.had[at] = true
	if header := &b.run.Header; header.EarlyExit && attempt.Outcome == record.Passed {
		for ; at < len(b.seqs) && b.seqs[at]/header.Runs == attempt.Seq/header.Runs; at++ {
			b.had[at] = true
		}
	}
	b.queued++
	return b.emit(attempt)
}

// collect reads the batches that are new, and deletes those that are safely in the journal.
func (b *inbox) collect(ctx context.Context) error {
	keys, err := b.shelf.list(ctx, b.id+batchKind)
	if err != nil {
		return err
	}
	for _, key := range keys {
		needed, read := b.read[key]
		switch {
		case !read && strings.HasSuffix(key, jsonSuffix):
			if err := readEach(ctx, b.shelf, key, b.accept); err != nil {
				return err
			}
			b.read[key] = b.queued
		case read && b.saved.Load() >= needed:
			if b.shelf.Delete(ctx, key) == nil {
				delete(b.read, key)
			}
		}
	}
	return nil
}

// clear deletes all of a run's blobs but results that the journal lacks. No worker may be at work on it.
func (b *inbox) clear(ctx context.Context) {
	keys, _ := b.shelf.list(ctx, b.id+".")
	for _, key := range keys {
		needed, read := b.read[key]
		if results := strings.HasPrefix(key, b.id+batchKind) && strings.HasSuffix(key, jsonSuffix); !results || read && b.saved.Load() >= needed {
			_ = b.shelf.Delete(ctx, key)
		}
	}
}
