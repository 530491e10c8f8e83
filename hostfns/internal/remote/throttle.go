package remote

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

const (
	placesPerSuccess = 0.2
	// spareLimit is how far the limit may grow past what was ever used.
	spareLimit = 8
	// A request gives up its place after leaseFactor times the usual latency, so
	// that stalled ones cannot take them all.
	leaseFactor   = 10
	shortestLease = 250 * time.Millisecond
)

// outcome is what a try says about the server's load.
type outcome int

const (
	inconclusive outcome = iota
	accepted
	limited
	limitedAgain
)

// throttle finds the concurrency that a server bears. It has no limit until the
// first 429. Each 429 takes one place away, or half of them if the request has
// met one before, and five good replies give one back. So a burst of 429s cuts
// concurrency at once, while scattered ones hardly do.
type throttle struct {
	mu            sync.Mutex
	running, peak int
	limit         float64
	queue         []*waiter
	// latency is a moving average over good replies; 0 until there is one.
	latency time.Duration
}

// place is held by a try.
type place struct {
	start   time.Time
	timer   *time.Timer
	vacated bool
}

type waiter struct {
	margin   int
	admitted chan struct{}
}

func (t *throttle) admit(margin int) bool {
	if t.limit > 0 && t.running >= max(int(t.limit)-margin, 1) {
		return false
	}
	t.running++
	t.peak = max(t.peak, t.running)
	return true
}

// enter waits for a place. A request that has met 429s goes first, and stays that
// many places under the limit: fresh requests, with all their retries, test the edge.
func (t *throttle) enter(ctx context.Context, margin int) error {
	t.mu.Lock()
	if len(t.queue) == 0 && t.admit(margin) {
		t.mu.Unlock()
		return nil
	}
	self := &waiter{margin, make(chan struct{})}
	if margin > 0 {
		t.queue = slices.Insert(t.queue, 0, self)
	} else {
		t.queue = append(t.queue, self)
	}
	t.mu.Unlock()

	select {
	case <-self.admitted:
		return nil
	case <-ctx.Done():
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if place := slices.Index(t.queue, self); place >= 0 {
		t.queue = slices.Delete(t.queue, place, place+1)
	} else {
		t.running--
	}
	t.admitQueued()
	return ctx.Err()
}

// hold starts the lease of a request that has entered.
func (t *throttle) hold() *place {
	t.mu.Lock()
	defer t.mu.Unlock()
	held := &place{start: time.Now()}
	held.timer = time.AfterFunc(shortestLease, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if left := leaseFactor*t.latency - time.Since(held.start); !held.vacated && (left > 0 || t.latency == 0) {
			held.timer.Reset(max(left, shortestLease))
			return
		}
		t.vacate(held)
		t.admitQueued()
	})
	return held
}

func (t *throttle) vacate(held *place) {
	if !held.vacated {
		held.vacated = true
		held.timer.Stop()
		t.running--
	}
}

func (t *throttle) leave(held *place, result outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.vacate(held)
	if took := time.Since(held.start); result == accepted {
		t.latency = max((7*cmp.Or(t.latency, took)+took)/8, 1)
	}
	if t.limit == 0 && result >= limited {
		t.limit = float64(t.peak)
	}
	switch {
	case t.limit == 0:
	case result == accepted:
		t.limit = min(t.limit+placesPerSuccess, float64(t.peak+spareLimit))
	case result == limited:
		t.limit = max(t.limit-1, 1)
	case result == limitedAgain:
		t.limit = max(t.limit/2, 1)
	}
	t.admitQueued()
}

func (t *throttle) admitQueued() {
	for len(t.queue) > 0 && t.admit(t.queue[0].margin) {
		close(t.queue[0].admitted)
		t.queue = t.queue[1:]
	}
}
