package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

// mostBreakdownRows bounds the tags, and the kinds of assertion, in a summary.
const mostBreakdownRows = 12

// figure is one row of a summary, with a cell for each agent.
type figure struct {
	label string
	// subject is text from the pack that follows the label, not yet cleaned.
	subject string
	cells   []cell
}

type cell struct {
	value, note string
	style       style
}

// figures lays out a summary as sections of rows, for any format to draw.
func figures(summary *stats.Summary) [][]figure {
	agents := agentColumns(summary.Agents)
	sections := [][]figure{agents.counts(), agents.rates(), agents.spend(), agents.tags(), agents.metrics()}
	return slices.DeleteFunc(sections, func(section []figure) bool { return len(section) == 0 })
}

// briefFigures is figures for a terminal, where a line of totals follows. It leaves
// out what that line says for one agent, and counts that are 0 for every agent.
func briefFigures(summary *stats.Summary) [][]figure {
	sections := figures(summary)
	if isOneAttempt(summary) {
		sections = [][]figure{agentColumns(summary.Agents).usages(nil)}
	} else if len(summary.Agents) == 1 {
		sections = [][]figure{slices.Concat(sections[1:]...)}
	}
	for i := range sections {
		sections[i] = slices.DeleteFunc(sections[i], figure.isEmpty)
	}
	return slices.DeleteFunc(sections, func(section []figure) bool { return len(section) == 0 })
}

// isOneAttempt means that there are no statistics to speak of.
func isOneAttempt(summary *stats.Summary) bool {
	return len(summary.Agents) == 1 && summary.Counts.Finished() == 1
}

func (f figure) isEmpty() bool {
	return !slices.ContainsFunc(f.cells, func(c cell) bool { return c.value != "0" && c.value != dollars(0) && c.value != undefined })
}

type agentColumns []stats.Agent

// add appends a row, unless no agent has a value for it.
func (agents agentColumns) add(rows []figure, label, subject string, of func(*stats.Agent) cell) []figure {
	row, filled := figure{label: label, subject: subject}, false
	for i := range agents {
		c := of(&agents[i])
		filled = filled || c.value != ""
		c.value = cmp.Or(c.value, undefined)
		row.cells = append(row.cells, c)
	}
	if !filled {
		return rows
	}
	return append(rows, row)
}

func estimateCell(e *stats.Estimate, format func(float64) string, s style) cell {
	value, interval := estimate(e, format)
	return cell{value, interval, s}
}

func countCell(n int, s style) cell {
	if n == 0 {
		s = dim
	}
	return cell{value: count(n), style: s}
}

func (agents agentColumns) counts() (rows []figure) {
	for i, kind := range outcomeCounts(record.Counts{}) {
		always := kind.name != "unrun"
		if always || slices.ContainsFunc(agents, func(a stats.Agent) bool { return a.Counts.Unrun > 0 }) {
			rows = agents.add(rows, kind.name, "", func(a *stats.Agent) cell {
				c := countCell(outcomeCounts(a.Counts)[i].n, kind.style)
				if kind.name == "errored" {
					c.note = errorCodes(a.Errors)
				}
				return c
			})
		}
	}
	return agents.add(rows, "soft misses", "", func(a *stats.Agent) cell { return countCell(a.SoftMisses, yellow) })
}

// errorCodes names the commonest codes. A forged journal may hold any text as
// one, so only plain words are shown.
func errorCodes(errors map[string]int) string {
	codes := slices.SortedFunc(maps.Keys(errors), func(a, b string) int {
		return cmp.Or(cmp.Compare(errors[b], errors[a]), cmp.Compare(a, b))
	})
	codes = slices.DeleteFunc(codes, func(code string) bool {
		return len(code) > 16 || strings.ContainsFunc(code, func(r rune) bool { return r < 'a' || r > 'z' })
	})
	if len(codes) == 0 {
		return ""
	}
	if len(codes) > 3 {
		codes = append(codes[:3], "…")
	}
	return "(" + strings.Join(codes, ", ") + ")"
}

func (agents agentColumns) rates() (rows []figure) {
	rows = agents.add(rows, "pass rate", "", func(a *stats.Agent) cell { return estimateCell(a.PassRate, percent, bold) })
	rows = agents.add(rows, "mean score", "", func(a *stats.Agent) cell { return estimateCell(a.MeanScore, decimal, plain) })
	if len(agents) == 0 || len(agents[0].Repeats) == 0 {
		return rows
	}
	// The largest k says the most; the JSON has the rest.
	last := len(agents[0].Repeats) - 1
	k := strconv.Itoa(agents[0].Repeats[last].K)
	repeatCell := func(e *stats.Estimate, tooFew int) cell {
		c := estimateCell(e, percent, plain)
		if tooFew > 0 {
			c.note = strings.TrimSpace(c.note + " " + plural(tooFew, "eval", "evals") + " had too few")
		}
		return c
	}
	rows = agents.add(rows, "pass@"+k, "", func(a *stats.Agent) cell { return repeatCell(a.Repeats[last].PassAtK, a.Repeats[last].TooFew) })
	rows = agents.add(rows, "pass^"+k, "", func(a *stats.Agent) cell { return repeatCell(a.Repeats[last].PassHatK, a.Repeats[last].TooFew) })
	return agents.add(rows, "flaky evals", "", func(a *stats.Agent) cell { return countCell(len(a.Flaky), yellow) })
}

func (agents agentColumns) spend() (rows []figure) {
	rows = agents.add(rows, "latency p50", "", func(a *stats.Agent) cell {
		if a.LatencyMs == nil {
			return cell{}
		}
		return cell{value: milliseconds(a.LatencyMs.P50), note: "(p95 " + milliseconds(a.LatencyMs.P95) + ")"}
	})
	return agents.usages(rows)
}

func (agents agentColumns) usages(rows []figure) []figure {
	rows = agents.usage(rows, "", func(a *stats.Agent) *transcript.Usage { return a.Usage })
	return agents.usage(rows, "judge ", func(a *stats.Agent) *transcript.Usage { return a.JudgeUsage })
}

func (agents agentColumns) usage(rows []figure, prefix string, of func(*stats.Agent) *transcript.Usage) []figure {
	if !slices.ContainsFunc(agents, func(a stats.Agent) bool { return of(&a) != nil }) {
		return rows
	}
	rows = agents.add(rows, prefix+"tokens", "", func(a *stats.Agent) cell {
		if usage := of(a); usage != nil {
			return cell{value: humanize.Comma(usage.Tokens()), note: "(" + humanize.Comma(usage.OutputTokens) + " out)"}
		}
		return cell{value: "unknown"}
	})
	return agents.add(rows, prefix+"cost", "", func(a *stats.Agent) cell { return cell{value: cost(of(a))} })
}

// breakdown makes a row for each name that some agent has a cell for.
func (agents agentColumns) breakdown(label string, cells map[*stats.Agent]map[string]cell, names []string) (rows []figure) {
	seen := map[string]bool{}
	for _, name := range names {
		if !seen[name] && len(seen) < mostBreakdownRows {
			rows = agents.add(rows, label, name, func(a *stats.Agent) cell { return cells[a][name] })
		}
		seen[name] = true
	}
	if more := len(seen) - len(rows); more > 0 {
		rows = append(rows, figure{label: "… " + count(more) + " more", cells: make([]cell, len(agents))})
	}
	return rows
}

func (agents agentColumns) tags() []figure {
	cells := map[*stats.Agent]map[string]cell{}
	var names []string
	for i := range agents {
		cells[&agents[i]] = map[string]cell{}
		for _, tag := range agents[i].Tags {
			c := estimateCell(tag.PassRate, percent, plain)
			c.note = "(" + count(tag.Counts.Passed) + " of " + count(tag.Counts.Passed+tag.Counts.Failed)
			if unscored := tally(record.Counts{Errored: tag.Counts.Errored, Skipped: tag.Counts.Skipped}, false); unscored != "" {
				c.note += ", " + unscored
			}
			c.note += ")"
			cells[&agents[i]][tag.Tag], names = c, append(names, tag.Tag)
		}
	}
	return agents.breakdown("tag", cells, names)
}

// metrics shows the kinds of assertion that are graded, not just passed or missed.
func (agents agentColumns) metrics() []figure {
	cells := map[*stats.Agent]map[string]cell{}
	var names []string
	for i := range agents {
		cells[&agents[i]] = map[string]cell{}
		for _, metric := range agents[i].Metrics {
			cells[&agents[i]][metric.Name] = estimateCell(metric.MeanScore, decimal, plain)
			if metric.Graded {
				names = append(names, metric.Name)
			}
		}
	}
	return agents.breakdown("score", cells, names)
}

const (
	intervalNote  = "Intervals are 95%. Rates leave out errored and skipped attempts."
	earlyExitNote = "Early exit cut %s, so the pass rate and mean score are biased; pass@k is not."
)
