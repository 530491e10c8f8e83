package store

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

// Index locates the latest record of each attempt, at a few bytes each.
type Index struct {
	// Entries are in plan order.
	Entries []Entry

	header  *Header
	records int
	end     int64
}

// Entry is one attempt in an Index.
type Entry struct {
	Seq     int
	Passed  bool
	Errored bool
	At      Position
}

// Index reads the journal once.
func (r *Run) Index() (*Index, error) {
	status, err := r.savedStatus()
	if err != nil {
		return nil, err
	}
	index := &Index{header: &r.Header}
	var keys keyReader
	index.end, err = r.scanLines(0, func(at Position, line []byte) error {
		seq, outcome, err := keys.read(line)
		index.Entries = append(index.Entries, Entry{seq, outcome == record.Passed, outcome == record.Errored, at})
		return r.damaged(at.Frame, err)
	})
	if err != nil {
		return nil, err
	}
	if index.records = len(index.Entries); index.records < status.Records {
		return nil, r.damaged(index.end, fmt.Errorf("it has %d of the %d records that were written", index.records, status.Records))
	}
	// The latest record sorts first among equals, which is the one that Compact keeps.
	slices.SortFunc(index.Entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(b.At.Frame, a.At.Frame), cmp.Compare(b.At.Start, a.At.Start))
	})
	index.Entries = slices.CompactFunc(index.Entries, func(a, b Entry) bool { return a.Seq == b.Seq })
	return index, nil
}

// Find returns an attempt's entry.
func (x *Index) Find(seq int) (Entry, bool) {
	at, found := x.search(seq)
	if !found {
		return Entry{}, false
	}
	return x.Entries[at], true
}

func (x *Index) search(seq int) (int, bool) {
	return slices.BinarySearchFunc(x.Entries, seq, func(entry Entry, seq int) int { return cmp.Compare(entry.Seq, seq) })
}

// Needless reports whether early exit spares an attempt: another one of the
// same eval and agent has passed.
func (x *Index) Needless(seq int) bool {
	return x.header.EarlyExit && slices.ContainsFunc(x.repeats(seq), func(entry Entry) bool { return entry.Passed })
}

// repeats returns the entries of one eval and agent.
func (x *Index) repeats(seq int) []Entry {
	first := seq - seq%x.header.Runs
	from, _ := x.search(first)
	to, _ := x.search(first + x.header.Runs)
	return x.Entries[from:to]
}

// Cut counts the attempts that early exit spared.
func (x *Index) Cut() (cut int) {
	for rest := x.Entries; len(rest) > 0; {
		repeats := x.repeats(rest[0].Seq)
		if x.Needless(rest[0].Seq) {
			cut += x.header.Runs - len(repeats)
		}
		rest = rest[max(len(repeats), 1):]
	}
	return cut
}

// Slot is a planned attempt.
type Slot struct {
	Seq     int    `json:"seq"`
	ID      string `json:"id"`
	Agent   string `json:"agent"`
	Attempt int    `json:"attempt"`
}

// Describe names a planned attempt as its record would.
func (s *Settings) Describe(slot plan.Slot) Slot {
	return Slot{slot.Seq, slot.ID, s.AgentOf(slot).Name, slot.Attempt}
}

// Missing yields the attempts that are still to be run, in plan order.
func (r *Run) Missing() iter.Seq2[Slot, error] {
	return func(yield func(Slot, error) bool) {
		attempts, err := r.Plan()
		if err != nil {
			yield(Slot{}, err)
			return
		}
		index, err := r.Index()
		if err != nil {
			yield(Slot{}, err)
			return
		}
		for seq := range attempts.Seqs(0, attempts.End()) {
			if _, done := index.Find(seq); done || index.Needless(seq) {
				continue
			}
			if !yield(r.Header.Describe(attempts.Slot(seq)), nil) {
				return
			}
		}
	}
}
