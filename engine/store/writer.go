package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/klauspost/compress/zstd"

	"github.com/wasmeval/wasmeval/hostfns/record"
)

const (
	// Attempts that finish close together share a frame: it packs far better,
	// and one write serves them all.
	batchBytes    = 256 << 10
	batchPatience = 25 * time.Millisecond
	syncInterval  = time.Second
)

// Writer appends to a run's journal. Append is safe for concurrent use.
type Writer struct {
	Run *Run
	// Before indexes the records that the journal had when it was opened.
	Before *Index
	// OnSaved is told of each attempt, one at a time, once a kill can no longer
	// lose it. Set it before the first Append.
	OnSaved func(*record.Attempt)
	// ElapsedMs is the time that the run had taken before this writer.
	ElapsedMs float64
	// Spent goes into the run's status.
	Spent Spent

	lock    *flock.Flock
	journal *os.File
	encoder *zstd.Encoder
	opened  time.Time
	failure atomic.Pointer[error]

	// filling guards next, and is taken before saving, which guards the rest.
	filling sync.Mutex
	next    *batch
	timer   *time.Timer

	saving  sync.Mutex
	frame   []byte
	size    int64
	records int
	synced  time.Time
	syncing sync.WaitGroup
}

type batch struct {
	lines    []byte
	attempts []*record.Attempt
}

var (
	lineBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	batches     = sync.Pool{New: func() any { return new(batch) }}
)

func newWriter(run *Run, lock *flock.Flock, before *Index, elapsedMs float64) (*Writer, error) {
	w := &Writer{
		Run: run, Before: before, lock: lock, ElapsedMs: elapsedMs,
		opened: time.Now(), synced: time.Now(), size: before.end, records: before.records,
	}
	var err error
	w.encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	if err == nil {
		w.journal, err = openRegular(run.Dir, journalFile, os.O_WRONLY)
	}
	if err == nil {
		err = w.journal.Truncate(w.size)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return w, nil
}

// Append queues a record. Once a write has failed, it returns that error.
func (w *Writer) Append(attempt *record.Attempt) error {
	line := lineBuffers.Get().(*bytes.Buffer)
	defer lineBuffers.Put(line)
	line.Reset()
	if err := encodeLine(line, attempt); err != nil {
		return err
	}
	if !isReadable(line.Bytes()) {
		return fmt.Errorf("the record of %s is too large for the journal", attempt.ID)
	}
	w.filling.Lock()
	if w.next == nil {
		w.next = batches.Get().(*batch)
		w.timer = time.AfterFunc(batchPatience, func() { _ = w.Flush() })
	}
	w.next.lines = append(w.next.lines, line.Bytes()...)
	w.next.attempts = append(w.next.attempts, attempt)
	if len(w.next.lines) >= batchBytes {
		return w.saveAndUnlock()
	}
	w.filling.Unlock()
	return w.err()
}

// Flush saves every queued record.
func (w *Writer) Flush() error {
	w.filling.Lock()
	return w.saveAndUnlock()
}

// saveAndUnlock holds up other appends only while the batch before is still
// being saved, which bounds the memory that waits for the disk.
func (w *Writer) saveAndUnlock() error {
	full := w.next
	w.next = nil
	if full != nil {
		w.timer.Stop()
	}
	w.saving.Lock()
	defer w.saving.Unlock()
	w.filling.Unlock()
	if full != nil && w.err() == nil {
		if err := w.save(full); err != nil {
			w.failure.Store(&err)
		}
	}
	return w.err()
}

func (w *Writer) err() error {
	if failure := w.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func (w *Writer) save(full *batch) error {
	w.frame = w.encoder.EncodeAll(full.lines, w.frame[:0])
	if _, err := w.journal.WriteAt(w.frame, w.size); err != nil {
		// Half a frame would stop zstdcat.
		return errors.Join(err, w.journal.Truncate(w.size))
	}
	w.size, w.records = w.size+int64(len(w.frame)), w.records+len(full.attempts)
	if time.Since(w.synced) > syncInterval {
		w.synced = time.Now()
		w.syncing.Go(func() { _ = w.journal.Sync() })
	}
	if w.OnSaved != nil {
		for _, attempt := range full.attempts {
			w.OnSaved(attempt)
		}
	}
	clear(full.attempts)
	full.lines, full.attempts = full.lines[:0], full.attempts[:0]
	batches.Put(full)
	return nil
}

// Close saves what is queued and says how the run ended: finished, unless there is a reason.
func (w *Writer) Close(reason string) error {
	err := w.Flush()
	w.syncing.Wait()
	status := Status{State: Finished, Reason: reason, Spent: w.Spent, Records: w.records}
	status.ElapsedMs = w.ElapsedMs + float64(time.Since(w.opened).Microseconds())/1000
	if err != nil {
		status.Reason = "the journal could not be written"
	}
	if status.Reason != "" {
		status.State = Stopped
	}
	closeErr := errors.Join(w.journal.Close(), writeJSON(w.Run.Dir, statusFile, status), w.lock.Close())
	if err != nil {
		return err
	}
	return closeErr
}
