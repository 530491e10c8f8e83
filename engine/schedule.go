package engine

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// Neighbouring evals share pages of the guest's memory, and an instance pays for
// each page that is new to it. That matters only when attempts are this quick.
const (
	quickJob       = 30 * time.Millisecond
	jobsInAHandful = 24
)

// inParallel does jobs in order, a number at a time. The first error cancels the rest.
func inParallel[Job any](ctx context.Context, workers int, jobs iter.Seq[Job], do func(context.Context, Job) error) error {
	return inHandfuls(ctx, workers, 1, jobs, do)
}

// inHandfuls is inParallel, but a worker whose last job was quick takes several neighbours at once.
func inHandfuls[Job any](ctx context.Context, workers, handful int, jobs iter.Seq[Job], do func(context.Context, Job) error) error {
	pull, stop := iter.Pull(jobs)
	defer stop()
	jobDealer := &dealer[Job]{pull: pull, hands: make([][]Job, workers)}
	// Workers outlast their jobs, so that each grows its stack only once.
	group, groupCtx := errgroup.WithContext(ctx)
	for worker := range workers {
		job, more := jobDealer.next(worker, 1)
		if !more {
			break
		}
		group.Go(func() error {
			for more && groupCtx.Err() == nil {
				started := time.Now()
				if err := do(groupCtx, job); err != nil {
					return err
				}
				wanted := 1
				if time.Since(started) < quickJob {
					wanted = handful
				}
				job, more = jobDealer.next(worker, wanted)
			}
			return context.Cause(groupCtx)
		})
	}
	return group.Wait()
}

// dealer holds the jobs that each worker has taken and not yet begun.
type dealer[Job any] struct {
	mutex sync.Mutex
	pull  func() (Job, bool)
	hands [][]Job
}

func (d *dealer[Job]) next(worker, wanted int) (job Job, more bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if len(d.hands[worker]) == 0 {
		d.deal(worker, wanted)
	}
	// Once all are dealt, no worker idles while another holds jobs.
	if len(d.hands[worker]) == 0 {
		worker = slices.IndexFunc(d.hands, func(hand []Job) bool { return len(hand) > 0 })
	}
	if worker < 0 {
		return job, false
	}
	hand := d.hands[worker]
	job, d.hands[worker] = hand[0], hand[1:]
	clear(hand[:1])
	return job, true
}

func (d *dealer[Job]) deal(worker, wanted int) {
	for range wanted {
		job, more := d.pull()
		if !more {
			return
		}
		d.hands[worker] = append(d.hands[worker], job)
	}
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
