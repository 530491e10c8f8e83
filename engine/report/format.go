package report

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/width"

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

// style is an ANSI graphic rendition.
type style string

const (
	plain   style = ""
	bold    style = "1"
	dim     style = "2"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	magenta style = "35"
	cyan    style = "36"
)

// palette says whether to use colour.
type palette bool

func (p palette) in(s style, text string) string {
	if !p || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func runeColumns(r rune) int {
	if r < 0x300 {
		return 1
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	if unicode.In(r, unicode.Mn, unicode.Cf) {
		return 0
	}
	return 1
}

// columns is the width of unstyled text in a terminal.
func columns(text string) (n int) {
	for _, r := range text {
		n += runeColumns(r)
	}
	return n
}

// clip shortens unstyled text to a number of columns.
func clip(text string, most int) string {
	used, cut := 0, 0
	for i, r := range text {
		if used < most {
			cut = i
		}
		// Marks that take no room still take bytes.
		if used += runeColumns(r); used > most || i > 8*most {
			return text[:cut] + "…"
		}
	}
	return text
}

// Wrap breaks a line of unstyled text into lines of at most width columns, at a space where it can.
func Wrap(text string, width int) (lines []string) {
	start, space, used := 0, -1, 0
	for i, r := range text {
		if r == ' ' {
			space = i
		}
		if used += runeColumns(r); used <= width || i == start {
			continue
		}
		if space > start {
			lines, start = append(lines, text[start:space]), space+1
		} else {
			lines, start = append(lines, text[start:i]), i
		}
		_, size := utf8.DecodeRuneInString(text[i:])
		used = columns(text[start : i+size])
	}
	return append(lines, text[start:])
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

// ShellWord quotes a word for a command that the reader may paste.
func ShellWord(word string) string {
	word = inline(word)
	if safe, _ := regexp.MatchString(`^[\w./:@+,=-]+$`, word); safe {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
