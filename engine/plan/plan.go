// Package plan turns a pack's listing and an operator's selection into a
// numbered list of attempts, without holding that list in memory.
package plan

import (
	"iter"
	"slices"
	"sort"
	"strings"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// Selection chooses evals. The zero value chooses all.
type Selection struct {
	// Prefixes select an id, and every id below it. An eval needs to match one.
	Prefixes []string `json:"prefixes,omitempty"`
	// Tags must all be on an eval.
	Tags []string `json:"tags,omitempty"`
}

// Eval is one selected eval.
type Eval struct {
	ID    string
	Entry *pack.Entry
	// EntryIndex is Entry's place in the listing, and Row the eval's place in Entry.
	EntryIndex, Row int
}

// Slot is one planned attempt.
type Slot struct {
	Eval
	// Seq orders attempts by eval, then agent, then attempt. It is the same in every shard.
	Seq int
	// Column is the agent's place among those that each eval is put to.
	Column int
	// Attempt counts from 1.
	Attempt int
}

// Plan is every attempt of a run, in id order.
type Plan struct {
	listing       *pack.Listing
	spans         []span
	evals         int
	columns, runs int
	shard         Shard
}

// span is a stretch of one entry's rows.
type span struct {
	entry, firstRow, firstEval int
}

// New plans `runs` attempts of each selected eval against each of `columns` agents.
func New(listing *pack.Listing, selection Selection, columns, runs int, shard Shard) (*Plan, error) {
	p := &Plan{listing: listing, columns: columns, runs: runs, shard: shard}
	prefixes := make([]string, len(selection.Prefixes))
	for i, prefix := range selection.Prefixes {
		prefixes[i] = strings.TrimSuffix(prefix, "/")
	}
	used := make([]bool, len(prefixes))
	for _, index := range inIDOrder(listing.Evals) {
		entry := &listing.Evals[index]
		whole, rows := match(entry, prefixes, used)
		if slices.ContainsFunc(selection.Tags, func(tag string) bool { return !slices.Contains(entry.Tags, tag) }) {
			continue
		}
		if whole {
			p.add(index, 0, entry.Size())
			continue
		}
		for _, row := range rows {
			p.add(index, row, 1)
		}
	}
	if unused := slices.Index(used, false); unused >= 0 {
		return nil, fault.New(fault.Usage, "no eval has the id or prefix %q", prefixes[unused]).
			WithHint("%s", suggestID(listing, prefixes[unused]))
	}
	if p.evals == 0 {
		return nil, nothingSelected(listing, selection)
	}
	return p, p.check()
}

func (p *Plan) add(entry, firstRow, rows int) {
	if rows > 0 {
		p.spans = append(p.spans, span{entry, firstRow, p.evals})
		p.evals += rows
	}
}

// MaxAttempts is the size of the largest plan.
const MaxAttempts = 100_000_000

func (p *Plan) check() error {
	if p.columns < 1 || p.runs < 1 || float64(p.evals)*float64(p.columns)*float64(p.runs) > MaxAttempts {
		return fault.New(fault.Usage, "%d evals × %d agents × %d runs is not between 1 and %d attempts", p.evals, p.columns, p.runs, MaxAttempts)
	}
	return p.shard.validate()
}

// Evals is the number of evals in this shard.
func (p *Plan) Evals() int { return p.shard.share(p.evals) }

// Size is the number of attempts in this shard.
func (p *Plan) Size() int { return p.Evals() * p.columns * p.runs }

// End is one more than the largest Seq in any shard.
func (p *Plan) End() int { return p.evals * p.columns * p.runs }

// Runs is the number of attempts of each eval by each agent.
func (p *Plan) Runs() int { return p.runs }

// Holds reports whether an attempt is in this shard.
func (p *Plan) Holds(seq int) bool {
	return seq >= 0 && seq < p.End() && p.shard.holds(seq/(p.columns*p.runs))
}

// Slot returns an attempt that the plan holds.
func (p *Plan) Slot(seq int) Slot {
	return Slot{Eval: p.eval(seq / (p.columns * p.runs)), Seq: seq, Column: seq / p.runs % p.columns, Attempt: seq%p.runs + 1}
}

// Seqs yields this shard's attempts from `from` up to `to`.
func (p *Plan) Seqs(from, to int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for seq := from; seq < min(to, p.End()); seq++ {
			if p.Holds(seq) && !yield(seq) {
				return
			}
		}
	}
}

// EachEval yields this shard's evals.
func (p *Plan) EachEval() iter.Seq[Eval] {
	return func(yield func(Eval) bool) {
		for index := range p.evals {
			if p.shard.holds(index) && !yield(p.eval(index)) {
				return
			}
		}
	}
}

// Entries yields each stretch of selected rows, with how many of them are in this shard.
func (p *Plan) Entries() iter.Seq2[*pack.Entry, int] {
	return func(yield func(*pack.Entry, int) bool) {
		for i, stretch := range p.spans {
			end := p.evals
			if i+1 < len(p.spans) {
				end = p.spans[i+1].firstEval
			}
			if !yield(&p.listing.Evals[stretch.entry], p.shard.share(end)-p.shard.share(stretch.firstEval)) {
				return
			}
		}
	}
}

func (p *Plan) eval(index int) Eval {
	found := p.spans[sort.Search(len(p.spans), func(i int) bool { return p.spans[i].firstEval > index })-1]
	entry, row := &p.listing.Evals[found.entry], found.firstRow+index-found.firstEval
	return Eval{ID: entry.RowID(row), Entry: entry, EntryIndex: found.entry, Row: row}
}
