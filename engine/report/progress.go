package report

import (
	"strings"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/record"
)

const (
	liveInterval  = 100 * time.Millisecond
	plainInterval = 10 * time.Second
	barColumns    = 24
)

// progress is how far a run has come.
type progress struct {
	started time.Time
	planned int
	counts  record.Counts
}

// text is the count so far and the time left, unstyled.
func (p *progress) text(now time.Time) string {
	done, elapsed := p.counts.Finished(), now.Sub(p.started)
	parts := []string{count(done) + "/" + count(p.planned)}
	if done > 0 && done < p.planned && elapsed >= time.Second {
		left := time.Duration(float64(elapsed) / float64(done) * float64(p.planned-done))
		parts = append(parts, "ETA "+max(left.Round(time.Second), time.Second).String())
	}
	if done > 0 {
		parts = append(parts, tally(p.counts, false))
	}
	return strings.Join(append(parts, elapsed.Round(time.Second).String()), "  ")
}

// line is the live display. It is narrower than the terminal, since a line
// that wraps cannot be erased.
func (p *progress) line(now time.Time, width int, paint palette) string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	line := paint.in(cyan, string(frames[int(now.Sub(p.started)/liveInterval)%len(frames)])) + " "
	room := width - 3
	if width >= 3*barColumns {
		line += p.bar(paint) + " "
		room -= barColumns + 1
	}
	return line + clip(p.text(now), max(room, 1))
}

func (p *progress) bar(paint palette) string {
	var bar strings.Builder
	done, drawn := 0, 0
	for _, kind := range outcomeCounts(p.counts) {
		done += kind.n
		end := done * barColumns / max(p.planned, done, 1)
		bar.WriteString(paint.in(kind.style, strings.Repeat("━", end-drawn)))
		drawn = end
	}
	return bar.String() + paint.in(dim, strings.Repeat("─", barColumns-drawn))
}
