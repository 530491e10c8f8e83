package report

import (
	"fmt"

	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

const listedChanges = 20

func (p *page) comparison(c *stats.Comparison, runA, runB string) {
	p.side("A", c.A, runA)
	p.side("B", c.B, runB)
	p.changed("regression", "regressions", red, c.Regressions)
	p.changed("fix", "fixes", green, c.Fixes)
	p.changed("eval not scored in both", "evals not scored in both", yellow, c.Unscored)
	p.line(0)
	p.ids("Only in A", c.OnlyInA, len(c.OnlyInA))
	p.ids("Only in B", c.OnlyInB, len(c.OnlyInB))
	if c.Difference == nil {
		p.line(0, p.paint.in(yellow, "No eval was scored in both runs."))
		p.line(0)
		return
	}
	points, interval := estimate(c.Difference, func(change float64) string { return fmt.Sprintf("%+.1f", 100*change) })
	p.line(0, "pass rate ", percent(*c.A.PassRate)+" → "+percent(*c.B.PassRate), p.paint.in(bold, points+" points")+" "+p.paint.in(dim, interval))
	if c.ScoreDifference != nil {
		change, interval := estimate(c.ScoreDifference, func(change float64) string { return fmt.Sprintf("%+.3f", change) })
		p.line(0, "mean score", change, p.paint.in(dim, interval))
	}
	verdict, s := "No clear difference: the 95% interval includes zero.", plain
	if c.Worse() {
		verdict, s = "B is worse: the 95% interval lies below zero.", red
	} else if c.Difference.Interval.Low > 0 {
		verdict, s = "B is better: the 95% interval lies above zero.", green
	}
	p.line(0, p.paint.in(s, verdict), p.paint.in(dim, fmt.Sprintf("%s, sign test p = %.2g", plural(c.Pairs, "paired eval", "paired evals"), *c.PValue)))
	if c.A.Biased || c.B.Biased {
		p.line(0, p.paint.in(yellow, "Early exit cut attempts, so the pass rates are biased."))
	}
	p.line(0)
}

func (p *page) side(letter string, side stats.Side, run string) {
	p.line(0, p.paint.in(bold, letter), Inline(run), p.paint.in(magenta, Inline(side.Agent)),
		totals(&stats.Summary{Counts: side.Counts, SoftMisses: side.SoftMisses}, p.paint))
}

func (p *page) changed(one, many string, s style, changes []stats.Change) {
	if len(changes) == 0 {
		return
	}
	p.line(0)
	p.line(0, p.paint.in(s, plural(len(changes), one, many)))
	listed := changes
	if p.brief {
		listed = changes[:min(len(changes), listedChanges)]
	}
	width := 0
	for _, change := range listed {
		width = min(max(width, columns(Inline(change.ID))), nameColumns)
	}
	for _, change := range listed {
		id := Inline(change.ID)
		p.line(2, id+spaces(width-columns(id)), p.outcomes(change.A)+" → "+p.outcomes(change.B))
	}
	if more := len(changes) - len(listed); more > 0 {
		p.line(2, p.paint.in(dim, "… "+count(more)+" more; --all lists them"))
	}
}

// outcomes names the outcome of a lone attempt, and counts those of several.
func (p *page) outcomes(counts record.Counts) string {
	for _, kind := range outcomeCounts(counts) {
		if kind.n == 1 && counts.Finished() == 1 {
			return p.paint.in(kind.style, kind.name)
		}
	}
	return tally(counts, p.paint)
}
