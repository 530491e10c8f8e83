package report

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

// unrun is the outcome that reports give to an attempt with no record.
const unrun record.Outcome = "unrun"

// A format may ignore write errors: a bufio.Writer keeps the first one, and
// the attempts end at it.
type format func(out *bufio.Writer, from *source) error

var formats = map[string]format{
	"junit": writeJUnit, "json": writeJSONReport, "csv": writeCSV,
	"markdown": writeMarkdown, "github": writeAnnotations, "console": writeConsole,
}

// Kinds lists the reports that Write knows.
func Kinds() []string { return slices.Sorted(maps.Keys(formats)) }

// Write streams a report on a run, or on the attempts that include accepts if
// it is not nil. Of an unrun attempt, include sees only Seq, ID, Agent and Attempt.
func Write(kind string, w io.Writer, run *store.Run, include func(*record.Result) bool) error {
	write, known := formats[kind]
	if !known {
		return fault.New(fault.Usage, "there is no report called %q", kind).WithHint("%s", fault.Suggest(kind, Kinds()))
	}
	collector, err := stats.Collect(run, include)
	if err != nil {
		return err
	}
	from := &source{run: run, include: include, summary: collector.Summary(), out: bufio.NewWriterSize(w, 64<<10)}
	if err := write(from.out, from); err != nil {
		return err
	}
	if from.err != nil {
		return from.err
	}
	return from.out.Flush()
}

// source is what a report is made from.
type source struct {
	run     *store.Run
	include func(*record.Result) bool
	summary *stats.Summary
	out     *bufio.Writer
	// err is what ended the attempts early.
	err error
}

// finished yields results in plan order.
func (s *source) finished() iter.Seq[*record.Result] {
	return func(yield func(*record.Result) bool) {
		for result, err := range s.run.Results() {
			if !s.offer(yield, result, err) {
				return
			}
		}
	}
}

// attempts yields the finished attempts, then the unrun ones.
func (s *source) attempts() iter.Seq[*record.Result] {
	return func(yield func(*record.Result) bool) {
		for result := range s.finished() {
			if !yield(result) {
				return
			}
		}
		if s.summary.Counts.Unrun == 0 {
			return
		}
		for slot, err := range s.run.Missing() {
			result := stats.Placeholder(slot)
			result.Outcome = unrun
			if !s.offer(yield, result, err) {
				return
			}
		}
	}
}

func (s *source) offer(yield func(*record.Result) bool, result *record.Result, err error) bool {
	if err == nil {
		_, err = s.out.Write(nil)
	}
	if s.err == nil {
		s.err = err
	}
	return s.err == nil && (s.include != nil && !s.include(result) || yield(result))
}

// name tells an attempt from the others of its agent.
func (s *source) name(result *record.Result) string {
	if s.run.Header.Runs > 1 {
		return result.ID + " #" + count(result.Attempt)
	}
	return result.ID
}

// page starts plain text about the run.
func (s *source) page(brief bool) *page { return &page{brief: brief, project: s.run.Header.Project} }

// explain says what went wrong in an attempt.
func (s *source) explain(result *record.Result, brief bool) string {
	p := s.page(brief)
	p.problems(0, result)
	return strings.TrimSuffix(p.String(), "\n")
}

// blame is the file and line of what went wrong in an attempt.
func (s *source) blame(result *record.Result) (file string, line int) {
	return Place(s.page(false).locate(blame(result)))
}

func isProblem(result *record.Result) bool {
	return result.Outcome == record.Failed || result.Outcome == record.Errored
}

func writeConsole(out *bufio.Writer, from *source) error {
	terminal := NewTerminal(out, io.Discard, TerminalOptions{})
	terminal.expect(from.run.Header, from.summary.Counts.Finished())
	for result := range from.finished() {
		terminal.finished(result)
	}
	terminal.Summary(from.summary, "")
	return nil
}

// writeJSONReport writes one object, with each result on a line of its own.
func writeJSONReport(out *bufio.Writer, from *source) error {
	header := from.run.Header
	header.Invocation = nil
	head, err := printableJSON(struct {
		Header store.Header `json:"header"`
		*stats.Summary
	}{header, from.summary})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s", head[:len(head)-len("}")])
	fmt.Fprint(out, `,"results":[`+"\n")
	separator := ""
	for result := range from.finished() {
		fmt.Fprint(out, separator)
		if err := WriteJSON(out, result); err != nil {
			return err
		}
		separator = ","
	}
	fmt.Fprint(out, "]}\n")
	return nil
}
