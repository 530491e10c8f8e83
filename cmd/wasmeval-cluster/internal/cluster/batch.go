package cluster

import (
	"context"
	"iter"
	"slices"
	"sort"
	"sync"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

// batchWriter saves a batch's records, but only whole turns: the rest are dealt again.
type batchWriter struct {
	job   *openJob
	turns span

	mu      sync.Mutex
	blob    *blobWriter
	begun   map[int][]*record.Attempt
	done    map[int]bool
	written int
	// short means that the lease ran out during an attempt.
	short bool
}

func newBatchWriter(ctx context.Context, blobs *shelf, opened *openJob, turns span) (*batchWriter, error) {
	blob, err := blobs.create(ctx, opened.Run, batchKind)
	return &batchWriter{job: opened, turns: turns, blob: blob, begun: map[int][]*record.Attempt{}, done: map[int]bool{}}, err
}

func (w *batchWriter) seqs() iter.Seq[int] {
	return slices.Values(w.job.Seqs[w.job.starts[w.turns.From]:w.job.starts[w.turns.To]])
}

func (w *batchWriter) add(attempt *record.Attempt) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if attempt.Error != nil && attempt.Error.Code == fault.Budget {
		w.short = true
		return nil
	}
	lastOf := func(turn int) int { return w.job.Seqs[w.job.starts[turn+1]-1] }
	turn := sort.Search(len(w.job.starts)-1, func(turn int) bool { return lastOf(turn) >= attempt.Seq })
	w.begun[turn] = append(w.begun[turn], attempt)
	if attempt.Outcome != record.Passed && attempt.Seq != lastOf(turn) {
		return nil
	}
	for _, finished := range w.begun[turn] {
		if err := w.blob.write(finished); err != nil {
			return err
		}
		w.written++
	}
	delete(w.begun, turn)
	w.done[turn] = true
	return nil
}

func (w *batchWriter) close() error { return w.blob.close() }

func (w *batchWriter) left() (left []span) {
	for turn := w.turns.From; turn < w.turns.To; turn++ {
		switch last := len(left) - 1; {
		case w.done[turn]:
		case last >= 0 && left[last].To == turn:
			left[last].To++
		default:
			left = append(left, span{turn, turn + 1})
		}
	}
	return left
}
