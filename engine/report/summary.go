package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const (
	listedIDs    = 10
	labelColumns = 32
	nameColumns  = 40
	gapColumns   = 3
)

// plan announces what a run will do.
func (p *page) plan(header store.Header, planned int) {
	var agents []string
	for _, agent := range header.Agents {
		agents = append(agents, clip(Inline(agent.Name), nameColumns))
	}
	p.line(0, p.paint.in(bold, Inline(header.Pack.Name)),
		plural(planned, "attempt", "attempts")+p.paint.in(dim, " on ")+p.paint.in(magenta, strings.Join(agents, ", ")))
	p.line(0)
}

func (p *page) summary(summary *stats.Summary, width int) {
	p.table(summary, width)
	for _, agent := range summary.Agents {
		title := "Flaky"
		if len(summary.Agents) > 1 {
			title += " on " + Inline(agent.Name)
		}
		p.ids(p.paint.in(yellow, title), flaky(agent.Flaky), len(agent.Flaky))
	}
	p.ids(p.paint.in(magenta, "Not run"), summary.UnrunEvals, summary.UnrunEvalCount)
	if summary.Biased {
		p.line(0, p.paint.in(yellow, earlyExit(summary)))
	}
	if summary.Counts.Passed+summary.Counts.Failed > 0 && !isOneAttempt(summary) {
		p.line(0, p.paint.in(dim, intervalNote))
		p.line(0)
	}
}

// flaky describes the first few flaky evals.
func flaky(evals []stats.Flaky) (listed []string) {
	for _, eval := range evals[:min(len(evals), listedIDs)] {
		listed = append(listed, fmt.Sprintf("%s (%d/%d)", eval.ID, eval.Passed, eval.Passed+eval.Failed))
	}
	return listed
}

func earlyExit(summary *stats.Summary) string {
	return fmt.Sprintf(earlyExitNote, plural(summary.Cut, "attempt", "attempts"))
}

// ids lists the first few of total evals.
func (p *page) ids(title string, ids []string, total int) {
	if total > 0 {
		p.line(0, title+": "+someOf(ids, total, func(id string) string { return clip(Inline(id), 100) }))
	}
}

func someOf(ids []string, total int, quote func(string) string) string {
	var listed []string
	for _, id := range ids[:min(len(ids), listedIDs)] {
		listed = append(listed, quote(id))
	}
	text := strings.Join(listed, ", ")
	if total > len(listed) {
		text += " and " + count(total-len(listed)) + " more"
	}
	return text
}

// column is one agent's share of the table.
type column struct {
	agent int
	name  string
	// values is the room for values, which notes follow.
	values, width int
}

// table draws agents side by side, in as many bands as the width needs.
func (p *page) table(summary *stats.Summary, width int) {
	sections := briefFigures(summary)
	if len(sections) == 0 {
		return
	}
	labels := 0
	all := make([]column, len(summary.Agents))
	for i, agent := range summary.Agents {
		c := column{agent: i, name: clip(Inline(agent.Name), nameColumns)}
		notes := 0
		for _, section := range sections {
			for _, row := range section {
				labels = max(labels, columns(row.title()))
				c.values, notes = max(c.values, columns(row.cells[i].value)), max(notes, columns(row.cells[i].note))
			}
		}
		c.width = max(columns(c.name), c.values+1+notes)
		all[i] = c
	}
	for len(all) > 0 {
		fit, used := 1, 2+labels+gapColumns+all[0].width
		for ; fit < len(all) && used+gapColumns+all[fit].width <= width; fit++ {
			used += gapColumns + all[fit].width
		}
		p.band(sections, labels, all[:fit])
		all = all[fit:]
	}
}

func (f figure) title() string {
	return clip(strings.TrimSpace(f.label+" "+Inline(f.subject)), labelColumns)
}

func (p *page) band(sections [][]figure, labels int, band []column) {
	names, rule := spaces(labels), labels
	for _, c := range band {
		names += spaces(gapColumns) + p.paint.in(bold, c.name) + spaces(c.width-columns(c.name))
		rule += gapColumns + c.width
	}
	p.line(2, strings.TrimRight(names, " "))
	for _, section := range sections {
		if len(sections) > 1 {
			p.line(2, p.paint.in(dim, strings.Repeat("─", rule)))
		}
		for _, row := range section {
			line := row.title() + spaces(labels-columns(row.title()))
			for _, c := range band {
				cell := row.cells[c.agent]
				line += spaces(gapColumns) + p.paint.in(cell.style, cell.value) + spaces(c.values+1-columns(cell.value)) +
					p.paint.in(dim, cell.note) + spaces(c.width-c.values-1-columns(cell.note))
			}
			p.line(2, strings.TrimRight(line, " "))
		}
	}
	p.line(0)
}

// totals is the run in one line.
func totals(summary *stats.Summary, paint palette) string {
	text := tally(summary.Counts, paint)
	if text == "" {
		return "no attempts"
	}
	if summary.SoftMisses > 0 {
		text += "; " + paint.in(yellow, plural(summary.SoftMisses, "soft threshold", "soft thresholds")+" missed")
	}
	return text
}

func (p *page) verdict(summary *stats.Summary, elapsed time.Duration, runDir, problemID string, cluster bool) {
	line := totals(summary, p.paint)
	if elapsed > 0 {
		line += p.paint.in(dim, " in "+duration(elapsed))
	}
	p.line(0, line)
	if runDir == "" {
		return
	}
	run := ShellWord(runDir)
	if problemID != "" {
		p.line(2, p.paint.in(dim, "read  "), "wasmeval show "+run+" "+ShellWord(problemID))
	}
	if summary.Counts.Finished() > 0 {
		p.line(2, p.paint.in(dim, "browse"), "wasmeval view "+run)
	}
	switch {
	case cluster && summary.Counts.Unrun > 0:
		p.line(2, p.paint.in(dim, "finish"), "the same command, with --out "+run)
	case hasError(summary, fault.Budget):
		p.line(2, p.paint.in(dim, "finish"), "wasmeval resume "+run, p.paint.in(dim, "# with a higher --budget or --max-tokens"))
	case summary.Counts.Unrun > 0:
		p.line(2, p.paint.in(dim, "finish"), "wasmeval resume "+run)
	// Any other error would only happen again.
	case hasError(summary, fault.Agent, fault.Judge, fault.Sandbox, fault.Timeout):
		p.line(2, p.paint.in(dim, "retry "), "wasmeval resume "+run+" --errored")
	}
}

func hasError(summary *stats.Summary, codes ...fault.Code) bool {
	return slices.ContainsFunc(summary.Agents, func(agent stats.Agent) bool {
		return slices.ContainsFunc(codes, func(code fault.Code) bool { return agent.Errors[string(code)] > 0 })
	})
}
