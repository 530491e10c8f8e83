package engine

import (
	"context"
	"iter"
	"sync"

	"golang.org/x/sync/errgroup"
)

// inParallel does jobs in order, a number at a time. The first error cancels the rest.
func inParallel[Job any](ctx context.Context, workers int, jobs iter.Seq[Job], do func(context.Context, Job) error) error {
	pull, stop := iter.Pull(jobs)
	defer stop()
	var pulling sync.Mutex
	next := func() (Job, bool) {
		pulling.Lock()
		defer pulling.Unlock()
		return pull()
	}
	// Workers outlast their jobs, so that each grows its stack only once.
	group, groupCtx := errgroup.WithContext(ctx)
	for range workers {
		job, more := next()
		if !more {
			break
		}
		group.Go(func() error {
			for ; more && groupCtx.Err() == nil; job, more = next() {
				if err := do(groupCtx, job); err != nil {
					return err
				}
			}
			return context.Cause(groupCtx)
		})
	}
	return group.Wait()
}

// inTurns groups attempts that must run one after another: neighbours with the same seq/size.
func inTurns(seqs iter.Seq[int], size int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		var turn []int
		for seq := range seqs {
			if len(turn) > 0 && turn[0]/size != seq/size {
				if !yield(turn) {
					return
				}
				turn = nil
			}
			turn = append(turn, seq)
		}
		if len(turn) > 0 {
			yield(turn)
		}
	}
}
