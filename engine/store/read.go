package store

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

// leastPackedRecord is well below the size of a record's digest, which does not compress.
const leastPackedRecord = 8

// Position is where a record is in the journal: a frame's offset in the file,
// and a range of its unpacked bytes.
type Position struct {
	Frame      int64
	Start, End int32
}

// Scan visits results in the order written, from an offset on. To follow a
// live run, call it again from next. A later record of a Seq replaces an earlier.
func (r *Run) Scan(from int64, visit func(Position, *record.Result) error) (next int64, err error) {
	return r.scanLines(from, func(at Position, line []byte) error {
		result, err := decodeResult(line)
		if err != nil {
			return r.damaged(at.Frame, err)
		}
		return visit(at, result)
	})
}

func (r *Run) scanLines(from int64, visit func(Position, []byte) error) (int64, error) {
	journal, err := openRegular(r.Dir, journalFile, os.O_RDONLY)
	if err != nil {
		return from, err
	}
	defer journal.Close()
	var lines []byte
	for {
		var next int64
		lines, next, err = readFrame(journal, from, lines)
		if errors.Is(err, io.EOF) || errors.Is(err, errTorn) {
			return from, nil
		}
		if err == nil && int64(bytes.Count(lines, []byte("\n")))*leastPackedRecord > next-from {
			err = errors.New("it holds more records than its size allows")
		}
		if err != nil {
			return from, r.damaged(from, err)
		}
		var start int32
		for line := range bytes.Lines(lines) {
			text := bytes.TrimRight(line, "\r\n")
			if err := visit(Position{from, start, start + int32(len(text))}, text); err != nil {
				return from, err
			}
			start += int32(len(line))
		}
		from = next
	}
}

// Attempt reads one whole record.
func (r *Run) Attempt(at Position) (*record.Attempt, error) {
	reader, err := r.NewReader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return reader.Attempt(at)
}

// Reader reads many records, keeping recent frames. It is for one goroutine.
type Reader struct {
	run     *Run
	journal *os.File
	cache   frameCache
}

// NewReader opens the journal.
func (r *Run) NewReader() (*Reader, error) {
	journal, err := openRegular(r.Dir, journalFile, os.O_RDONLY)
	return &Reader{run: r, journal: journal}, err
}

// Close closes the journal.
func (r *Reader) Close() error { return r.journal.Close() }

// Attempt reads one whole record. With ErrDigest it also returns the record as it stands.
func (r *Reader) Attempt(at Position) (*record.Attempt, error) { return r.Defer(at)() }

// Result reads one record's result.
func (r *Reader) Result(at Position) (*record.Result, error) { return unpack(r, at, decodeResult)() }

// Defer unpacks a record, and leaves the costlier decoding to any goroutine.
func (r *Reader) Defer(at Position) func() (*record.Attempt, error) {
	return unpack(r, at, decodeAttempt)
}

func unpack[Record any](r *Reader, at Position, decode func([]byte) (*Record, error)) func() (*Record, error) {
	line, err := r.cache.line(r.journal, at)
	return func() (*Record, error) {
		if err != nil {
			return nil, r.run.damaged(at.Frame, err)
		}
		decoded, err := decode(line)
		return decoded, r.run.damaged(at.Frame, err)
	}
}

// Results yields the latest result of each attempt, in plan order.
func (r *Run) Results() iter.Seq2[*record.Result, error] { return inPlanOrder(r, (*Reader).Result) }

// Attempts yields the latest record of each attempt, in plan order.
func (r *Run) Attempts() iter.Seq2[*record.Attempt, error] { return inPlanOrder(r, (*Reader).Attempt) }

func inPlanOrder[Record any](r *Run, read func(*Reader, Position) (*Record, error)) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		index, err := r.Index()
		if err != nil {
			yield(nil, err)
			return
		}
		reader, err := r.NewReader()
		if err != nil {
			yield(nil, err)
			return
		}
		defer reader.Close()
		for _, entry := range index.Entries {
			if !yield(read(reader, entry.At)) {
				return
			}
		}
	}
}

// ErrDamaged is wrapped by every error about a journal's contents.
var ErrDamaged = errors.New("is damaged")

func (r *Run) damaged(offset int64, err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Usage, "%s %w in the frame at byte %d: %w", filepath.Join(r.Dir, journalFile), ErrDamaged, offset, err).
		WithHint("`wasmeval replay` lists the attempts that cannot be trusted")
}
