package remote

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A silence is a stall once it has lasted both usualPatience and stallFactor
	// times the slowest good reply. Each stall of a request doubles the latter.
	usualPatience = time.Minute
	stallFactor   = 10
)

type stallError time.Duration

func (e stallError) Error() string {
	return "stalled: nothing came for " + time.Duration(e).Round(time.Millisecond).String()
}

// watchdog cancels a try that has gone silent. It reads the body, to see progress.
type watchdog struct {
	client *Client
	cancel context.CancelCauseFunc
	start  time.Time
	floor  time.Duration
	stalls int
	body   io.Reader
	// heard is when the last bytes came, from start.
	heard atomic.Int64

	mu    sync.Mutex
	timer *time.Timer
}

func (c *Client) watch(ctx context.Context, cancel context.CancelCauseFunc, stalls int) *watchdog {
	w := &watchdog{client: c, cancel: cancel, start: time.Now(), floor: c.StallTimeout, stalls: stalls}
	if w.floor == 0 {
		if c.Stateful || c.Retries == 0 {
			return w // giving up early is no use without a retry
		}
		w.floor = usualPatience
		if deadline, set := ctx.Deadline(); set {
			w.floor = max(min(w.floor, deadline.Sub(w.start)/2), time.Millisecond)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(w.floor, w.check)
	return w
}

func (w *watchdog) check() {
	silence, patience := time.Since(w.start)-time.Duration(w.heard.Load()), w.floor
	if w.client.StallTimeout == 0 {
		patience = max(patience, stallFactor*time.Duration(w.client.slowest.Load())<<min(w.stalls, 8))
		if !w.client.hasWorked() {
			patience = silence + w.floor/2 // there is nothing to compare with yet
		}
	}
	if silence >= patience {
		w.cancel(stallError(silence))
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Reset(patience - silence)
	}
}

func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
}

func (w *watchdog) Read(buffer []byte) (int, error) {
	w.heard.Store(int64(time.Since(w.start)))
	return w.body.Read(buffer)
}
