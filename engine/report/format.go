package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

const undefined = "n/a"

func count(n int) string { return humanize.Comma(int64(n)) }

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return count(n) + " " + many
}

// percent never rounds to 0% or 100% a rate that is neither.
func percent(rate float64) string {
	switch {
	case rate == 0 || rate == 1:
		return fmt.Sprintf("%.0f%%", 100*rate)
	case rate < 0.001:
		return "<0.1%"
	case rate > 0.999:
		return ">99.9%"
	}
	return fmt.Sprintf("%.1f%%", 100*rate)
}

func decimal(value float64) string { return strconv.FormatFloat(value, 'f', 3, 64) }

// estimate returns a value and, apart, its interval.
func estimate(e *stats.Estimate, format func(float64) string) (value, interval string) {
	if e == nil {
		return undefined, ""
	}
	if e.Interval == nil {
		return format(e.Value), ""
	}
	return format(e.Value), "(" + format(e.Interval.Low) + " to " + format(e.Interval.High) + ")"
}

func milliseconds(ms float64) string {
	switch {
	case ms < 0.1:
		return "<0.1ms"
	case ms < 10:
		return fmt.Sprintf("%.1fms", ms)
	case ms < 999.5:
		return fmt.Sprintf("%.0fms", ms)
	case ms < 59_950:
		return fmt.Sprintf("%.1fs", ms/1000)
	}
	return time.Duration(min(ms, 1e12) * 1e6).Round(time.Second).String()
}

func duration(d time.Duration) string { return milliseconds(float64(d) / 1e6) }

// dollars keeps two significant digits of a small cost, so that it never reads as zero.
func dollars(usd float64) string {
	digits := 2
	if usd > 0 && usd < 1 {
		digits = min(1-int(math.Floor(math.Log10(usd))), 12)
	}
	return "$" + strconv.FormatFloat(usd, 'f', digits, 64)
}

func cost(usage *transcript.Usage) string {
	switch {
	case usage == nil || usage.CostUSD == nil:
		return "unknown"
	case usage.CostEstimated:
		return "~" + dollars(*usage.CostUSD)
	}
	return dollars(*usage.CostUSD)
}

// tally lists the counts that are not zero.
func tally(counts record.Counts, paint palette) string {
	var parts []string
	for _, kind := range outcomeCounts(counts) {
		if kind.n > 0 {
			parts = append(parts, paint.in(kind.style, count(kind.n)+" "+kind.name))
		}
	}
	return strings.Join(parts, ", ")
}

type outcomeCount struct {
	name  string
	style style
	n     int
}

func outcomeCounts(counts record.Counts) []outcomeCount {
	return []outcomeCount{
		{"passed", green, counts.Passed}, {"failed", red, counts.Failed}, {"errored", yellow, counts.Errored},
		{"skipped", dim, counts.Skipped}, {"unrun", magenta, counts.Unrun},
	}
}
