package remote

import (
	"context"
	"slices"
	"sync"
)

const (
	// A 429 takes one place away and a good reply gives a fifth of one back, so
	// a burst of 429s cuts concurrency at once while scattered ones do not.
	placesPerRefusal = -1
	placesPerSuccess = 0.2
	// spareLimit is how far the limit may grow past what was ever used.
	spareLimit = 8
)

// pressure is the change in concurrency that a try calls for. Nil is a success.
func (f *failure) pressure() float64 {
	switch {
	case f == nil:
		return placesPerSuccess
	case f.limited:
		return placesPerRefusal
	}
	return 0
}

// throttle finds the concurrency that a server bears. It has no limit until the first 429.
type throttle struct {
	mu            sync.Mutex
	running, peak int
	limit         float64
	queue         []*waiter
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

// enter waits for a place. A request that has met 429s stays that many places
// under the limit, so that fresh requests, with all their retries, test the edge.
func (t *throttle) enter(ctx context.Context, margin int) error {
	t.mu.Lock()
	if len(t.queue) == 0 && t.admit(margin) {
		t.mu.Unlock()
		return nil
	}
	self := &waiter{margin, make(chan struct{})}
	t.queue = append(t.queue, self)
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

func (t *throttle) leave(change float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running--
	if t.limit == 0 && change < 0 {
		t.limit = float64(t.peak)
	}
	if t.limit > 0 {
		t.limit = min(max(t.limit+change, 1), float64(t.peak+spareLimit))
	}
	t.admitQueued()
}

func (t *throttle) admitQueued() {
	for len(t.queue) > 0 && t.admit(t.queue[0].margin) {
		close(t.queue[0].admitted)
		t.queue = t.queue[1:]
	}
}
