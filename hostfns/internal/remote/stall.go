package remote

import (
	"cmp"
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	leastPatience = 10 * time.Second
	usualPatience = time.Minute
)

// patience is how long a silence may last, given the slowest good reply so far
// and the time that the attempt has left. Each stall of a request doubles it.
func patience(slowest, left time.Duration, stalls int) time.Duration {
	usual := max(min(100*slowest, usualPatience), 10*slowest, leastPatience) << min(stalls, 8)
	// Half of what is left is kept for a retry, unless replies may really take that long.
	return max(min(usual, left/2), 3*slowest, time.Millisecond)
}

type stallError time.Duration

func (e stallError) Error() string {
	return "stalled: nothing came for " + time.Duration(e).Round(time.Millisecond).String()
}

// watchdog cancels a try that has gone silent. It reads the body, to see progress.
type watchdog struct {
	client *Client
	cancel context.CancelCauseFunc
	start  time.Time
	left   time.Duration
	stalls int
	body   io.Reader
	// heard is when the last bytes came, from start.
	heard atomic.Int64

	mu    sync.Mutex
	timer *time.Timer
}

func (c *Client) watch(ctx context.Context, cancel context.CancelCauseFunc, stalls int) *watchdog {
	w := &watchdog{client: c, cancel: cancel, start: time.Now(), left: mostWait, stalls: stalls}
	if c.StallTimeout == 0 && (c.Stateful || c.Retries == 0) {
		return w // giving up early is no use without a retry
	}
	if deadline, set := ctx.Deadline(); set {
		w.left = deadline.Sub(w.start)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(w.limit(), w.check)
	return w
}

func (w *watchdog) limit() time.Duration {
	return cmp.Or(w.client.StallTimeout, patience(time.Duration(w.client.slowest.Load()), w.left, w.stalls))
}

func (w *watchdog) check() {
	silence, limit := time.Since(w.start)-time.Duration(w.heard.Load()), w.limit()
	if w.client.StallTimeout == 0 && !w.client.hasWorked() {
		limit = silence + limit/2 // there is nothing to compare with yet
	}
	if silence >= limit {
		w.cancel(stallError(silence))
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Reset(limit - silence)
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
