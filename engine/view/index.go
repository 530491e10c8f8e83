package view

import (
	"errors"
	"math"
	"sync"
	"time"

	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

const (
	// mostAttempts is about what a browser tab can filter without stalling.
	mostAttempts = 5_000_000
	// readingBurst is how long one request reads a journal, so that the grid of
	// a large run appears before all of it is read.
	readingBurst = 150 * time.Millisecond
	noScore      = -1
)

// The marks in the grid, as app/model.ts knows them.
const (
	passedMark int8 = iota + 1
	failedMark
	erroredMark
	skippedMark
	softMissMark
)

var marks = map[record.Outcome]int8{record.Passed: passedMark, record.Failed: failedMark, record.Errored: erroredMark, record.Skipped: skippedMark}

// index follows one journal, keeping a few bytes for each attempt. A slot is
// an attempt's place in the grid: by eval, then agent, then attempt.
type index struct {
	run *store.Run
	// header is the run's, less what only its operator needs.
	header store.Header

	mutex     sync.Mutex
	next      int64
	read      updates
	positions map[int]store.Position
	// collector is nil once it can no longer be kept up to date.
	collector *stats.Collector
	summary   *stats.Summary
	damage    error
}

// updates lists records in the order written, as parallel arrays.
type updates struct {
	Slots []int32 `json:"slots"`
	Marks []int8  `json:"marks"`
	// Scores are percentages.
	Scores []int8 `json:"scores"`
}

// state is how a run stands.
type state struct {
	Started time.Time    `json:"started"`
	Status  store.Status `json:"status"`
	// Summary is nil while there is more of the journal to read.
	Summary *stats.Summary `json:"summary"`
	Problem string         `json:"problem,omitempty"`
	updates
}

func newIndex(run *store.Run) *index {
	x := &index{run: run, header: run.Header, positions: map[int]store.Position{}, collector: stats.NewCollector(run.Header)}
	x.header.Invocation = nil
	return x
}

func (x *index) slot(seq int) (int, error) {
	perEval := x.header.Runs
	if !x.header.AgentPerEval {
		perEval *= len(x.header.Agents)
	}
	slot := seq/perEval/max(x.header.Shard.Count, 1)*perEval + seq%perEval
	if seq < 0 || slot >= x.header.Planned {
		return 0, fault.New(fault.Usage, "the journal has an attempt numbered %d, which is not in the run's plan", seq)
	}
	return slot, nil
}

// state reads on for a moment, and returns the records after the first few.
func (x *index) state(after int) (*state, error) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	// The summary counts what early exit cut, without Status's pass over the journal.
	uncut := *x.run
	uncut.Header.EarlyExit = false
	// Reading the status first means that a finished run has no records to come.
	status, err := uncut.Status()
	if err != nil {
		return nil, err
	}
	now := &state{Started: x.header.Started, Status: status}
	if x.readOn() {
		if status.Records > len(x.read.Slots) && x.damage == nil {
			x.damage = fault.New(fault.Usage, "the journal has %d of the %d records that were written", len(x.read.Slots), status.Records)
		}
		if now.Summary, err = x.summarise(status.State); err != nil {
			return nil, err
		}
	}
	if x.damage != nil {
		now.Problem = x.damage.Error()
	}
	after = min(max(after, 0), len(x.read.Slots))
	now.updates = updates{x.read.Slots[after:], x.read.Marks[after:], x.read.Scores[after:]}
	return now, nil
}

// wholeState reads to the end of the journal.
func (x *index) wholeState(after int) (*state, error) {
	for {
		if now, err := x.state(after); err != nil || now.Summary != nil {
			return now, err
		}
	}
}

var errPause = errors.New("paused")

// readOn reports whether it has read all that there is.
func (x *index) readOn() bool {
	if x.damage != nil {
		return true
	}
	from, deadline := x.next, time.Now().Add(readingBurst)
	var err error
	x.next, err = x.run.Scan(from, func(at store.Position, result *record.Result) error {
		// A scan resumes at the start of a frame.
		if at.Start == 0 && at.Frame > from && time.Now().After(deadline) {
			return errPause
		}
		return x.add(at, result)
	})
	if errors.Is(err, errPause) {
		return false
	}
	x.damage = err
	return true
}

func (x *index) add(at store.Position, result *record.Result) error {
	slot, err := x.slot(result.Seq)
	if err != nil {
		return err
	}
	if _, replaced := x.positions[slot]; replaced {
		x.collector = nil
	}
	if x.collector != nil {
		x.collector.Add(result)
	}
	x.positions[slot], x.summary = at, nil

	mark, percent := marks[result.Outcome], int8(noScore)
	if mark == passedMark && stats.SoftMisses(result) > 0 {
		mark = softMissMark
	}
	if score, ok := stats.Score(result); ok {
		percent = int8(math.Round(100 * score))
	}
	x.read = updates{append(x.read.Slots, int32(slot)), append(x.read.Marks, mark), append(x.read.Scores, percent)}
	return nil
}

func (x *index) summarise(run store.State) (summary *stats.Summary, err error) {
	if x.summary != nil {
		return x.summary, nil
	}
	if x.collector == nil {
		if x.collector, err = stats.Collect(x.run, nil); err != nil {
			return nil, err
		}
		// It may have read further than the index has, so it cannot be added to.
		run = store.Finished
	}
	x.summary = x.collector.Summary()
	x.summary.UnrunEvals = nil
	if run != store.Running {
		x.collector = nil
	}
	return x.summary, nil
}

func (x *index) position(slot int) (store.Position, bool) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	at, found := x.positions[slot]
	return at, found
}

// layout is the rows of a run's grid.
type layout struct {
	Header store.Header `json:"header"`
	IDs    []string     `json:"ids"`
	Groups []rowGroup   `json:"groups"`
}

// rowGroup is what some consecutive rows share.
type rowGroup struct {
	Rows        int      `json:"rows"`
	Description string   `json:"description"`
	Tags        []string `json:"tags"`
}

func (x *index) layout() (*layout, error) {
	if x.header.Planned > mostAttempts {
		return nil, fault.New(fault.Usage, "the run has %d attempts, and the viewer shows up to %d; `wasmeval show` lists any number", x.header.Planned, mostAttempts)
	}
	attempts, err := x.run.Plan()
	if err != nil {
		return nil, err
	}
	rows := &layout{Header: x.header, IDs: make([]string, 0, attempts.Evals())}
	for eval := range attempts.EachEval() {
		rows.IDs = append(rows.IDs, eval.ID)
	}
	for entry, evals := range attempts.Entries() {
		rows.Groups = append(rows.Groups, rowGroup{evals, entry.Description, entry.Tags})
	}
	return rows, nil
}
