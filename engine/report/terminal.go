// Package report writes results for people and for other tools. Text from a
// pack, a model or a run folder stays text in every format.
package report

import (
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

const (
	// smallRun is the most attempts for which each gets a line.
	smallRun     = 50
	defaultWidth = 120
	eraseLine    = "\r\x1b[K"
)

// TerminalOptions says how a Terminal draws.
type TerminalOptions struct {
	// Live redraws a progress line in place. Without it, a long run prints a line now and then.
	Live  bool
	Color bool
	// Quiet prints only problems and the summary.
	Quiet bool
	// Verbose prints every attempt and folds nothing.
	Verbose bool
	// Wrap breaks long values at the width, and keeps them in their column.
	Wrap bool
	// Width returns the terminal's columns. It may be nil, or return 0, if they are unknown.
	Width func() int
	// Cluster means that the run is finished by submitting it again, not by resuming it here.
	Cluster bool
}

// Terminal prints results on stdout and progress on stderr. It is safe for concurrent use.
type Terminal struct {
	stdout, stderr io.Writer
	options        TerminalOptions

	mutex sync.Mutex
	// nameAgents and nameAttempts say what it takes to tell attempts apart.
	nameAgents, nameAttempts bool
	project                  string
	progress                 progress
	// onScreen is the progress line that is showing.
	onScreen string
	// afterBlock means that the last thing printed ended in a blank line.
	afterBlock bool
	// problemID is that of the first attempt that failed or errored.
	problemID string
	folder    folder
	stop      func()
	err       error
}

// NewTerminal returns a Terminal that has printed nothing.
func NewTerminal(stdout, stderr io.Writer, options TerminalOptions) *Terminal {
	return &Terminal{stdout: stdout, stderr: stderr, options: options, nameAgents: true, stop: func() {}}
}

// Start announces a run that has planned attempts still to make, and shows
// progress until Stop.
func (t *Terminal) Start(header store.Header, planned int) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.expect(header, planned)
	t.progress.started = time.Now()
	if t.options.Quiet {
		return
	}
	p := t.page()
	p.plan(header, planned)
	_, _ = io.WriteString(t.stderr, p.String())

	stopped := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() { t.tick(stopped) })
	t.stop = sync.OnceFunc(func() {
		close(stopped)
		ticking.Wait()
	})
}

// Reading says which stored run is being printed, so that lines name an agent
// or an attempt's number only if the run has several, and files by their whole
// paths. Call it before printing.
func (t *Terminal) Reading(header store.Header) {
	t.nameAgents, t.nameAttempts = len(header.Agents) > 1, header.Runs > 1
	t.project = header.Project
}

func (t *Terminal) expect(header store.Header, planned int) {
	t.Reading(header)
	t.progress = progress{planned: planned}
	t.afterBlock = true
}

func (t *Terminal) tick(stopped <-chan struct{}) {
	interval := plainInterval
	if t.options.Live {
		interval = liveInterval
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-stopped:
			return
		case now := <-ticker.C:
			t.mutex.Lock()
			if t.options.Live {
				t.redraw(t.progress.line(now, t.width(), palette(t.options.Color)))
			} else {
				_, _ = io.WriteString(t.stderr, "… "+t.progress.text(now)+"\n")
			}
			t.mutex.Unlock()
		}
	}
}

// redraw replaces the progress line. Progress is not a result, so failing to
// write it is no error.
func (t *Terminal) redraw(line string) {
	if line != t.onScreen {
		_, _ = io.WriteString(t.stderr, eraseLine+line)
		t.onScreen = line
	}
}

// Stop ends the display of progress. It may be called more than once.
func (t *Terminal) Stop() {
	t.stop()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.redraw("")
}

// Err returns the first error in writing to stdout.
func (t *Terminal) Err() error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.err
}

// Finished counts an attempt, and prints it if it is worth reading.
func (t *Terminal) Finished(attempt *record.Attempt) { t.finished(&attempt.Result) }

func (t *Terminal) finished(result *record.Result) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.progress.counts.Add(result.Outcome)
	listed := t.options.Verbose || t.progress.planned <= smallRun && !t.options.Quiet
	inFull := isProblem(result) && (t.options.Verbose || t.folder.admit(result))
	if !inFull && !listed {
		return
	}
	p := t.page()
	if inFull {
		if !t.afterBlock {
			p.line(0)
		}
		t.title(p, result, "")
		p.problems(2, result)
		p.line(0)
	} else {
		t.title(p, result, Reason(result))
	}
	t.print(p)
	t.afterBlock = inFull
}

// Line prints one line for an attempt.
func (t *Terminal) Line(result *record.Result) {
	t.show(func(p *page) { t.title(p, result, Reason(result)) })
}

// Attempt prints all that is known of an attempt.
func (t *Terminal) Attempt(attempt *record.Attempt) {
	t.show(func(p *page) {
		p.brief = false
		t.title(p, &attempt.Result, string(attempt.Outcome))
		p.evidence(attempt)
		p.line(0)
	})
}

// Summary prints the figures of a run, and how to see more of it.
func (t *Terminal) Summary(summary *stats.Summary, runDir string) {
	t.show(func(p *page) {
		t.redraw("")
		if !t.afterBlock {
			p.line(0)
		}
		p.folded(&t.folder)
		p.summary(summary, t.width())
		var elapsed time.Duration
		if !t.progress.started.IsZero() {
			elapsed = time.Since(t.progress.started)
		}
		p.verdict(summary, elapsed, runDir, t.problemID, t.options.Cluster)
	})
}

// Comparison prints what changed between two runs.
func (t *Terminal) Comparison(comparison *stats.Comparison, runA, runB string) {
	t.show(func(p *page) { p.comparison(comparison, runA, runB) })
}

func (t *Terminal) show(write func(*page)) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	p := t.page()
	write(p)
	t.print(p)
}

func (t *Terminal) page() *page {
	p := &page{paint: palette(t.options.Color), brief: !t.options.Verbose, project: t.project}
	if t.options.Wrap {
		p.width = t.width()
	}
	return p
}

// print writes above the progress line.
func (t *Terminal) print(p *page) {
	line := t.onScreen
	t.redraw("")
	if t.err == nil {
		_, t.err = io.WriteString(t.stdout, p.String())
	}
	t.redraw(line)
}

func (t *Terminal) width() int {
	if t.options.Width != nil {
		if width := t.options.Width(); width > 0 {
			return width
		}
	}
	return defaultWidth
}

func (t *Terminal) title(p *page, result *record.Result, note string) {
	if t.problemID == "" && isProblem(result) {
		t.problemID = result.ID
	}
	symbol, s := mark(result.Outcome)
	id, agent := Inline(result.ID), ""
	if isProblem(result) {
		id = p.paint.in(bold, id)
	}
	if t.nameAttempts || result.Attempt > 1 {
		id += " #" + strconv.Itoa(result.Attempt)
	}
	if t.nameAgents {
		agent = p.paint.in(magenta, Inline(result.Agent))
	}
	noteStyle := dim
	if result.Outcome == record.Passed && stats.SoftMisses(result) > 0 {
		noteStyle = yellow
	}
	p.line(0, p.paint.in(s, symbol)+" "+id, agent, p.paint.in(dim, milliseconds(result.DurationMs)), p.paint.in(noteStyle, Inline(note)))
}
