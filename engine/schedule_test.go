package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

func upTo(count int) []int {
	jobs := make([]int, count)
	for i := range jobs {
		jobs[i] = i
	}
	return jobs
}

func TestEveryJobIsDoneOnce(t *testing.T) {
	for _, count := range []int{0, 1, 7, 100, 5000} {
		done := make([]atomic.Int32, count)
		err := inHandfuls(t.Context(), 8, jobsInAHandful, slices.Values(upTo(count)), func(_ context.Context, job int) error {
			done[job].Add(1)
			return nil
		})
		for job := range done {
			if err != nil || done[job].Load() != 1 {
				t.Fatalf("job %d of %d was done %d times: %v", job, count, done[job].Load(), err)
			}
		}
	}
}

// The slow jobs end only once all are under way, so this hangs if one worker keeps them.
func TestSlowJobsInOneHandAreSharedOut(t *testing.T) {
	const workers = 4
	var first, slow sync.WaitGroup
	first.Add(workers)
	slow.Add(workers)
	var finished atomic.Int32
	err := inHandfuls(t.Context(), workers, jobsInAHandful, slices.Values(upTo(2*workers)), func(context.Context, int) error {
		group := &first
		if finished.Load() >= 1 {
			group = &slow
		}
		group.Done()
		group.Wait()
		finished.Add(1)
		return nil
	})
	if err != nil || finished.Load() != 2*workers {
		t.Errorf("%d jobs finished: %v", finished.Load(), err)
	}
}
