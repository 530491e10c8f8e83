package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

// What a brief page keeps of one value, and of one attempt's assertions.
const (
	briefLines      = 8
	briefColumns    = 400
	briefAssertions = 10
)

const narrowestWrap = 20

// page builds indented text. Its methods clean what they are given, except line.
type page struct {
	strings.Builder
	paint palette
	// brief shortens long values.
	brief bool
	// width, unless it is 0, is where values wrap.
	width int
	// project is the folder that locations are in.
	project string
}

// locate makes a location one that an editor can open from where the run started.
func (p *page) locate(loc string) string {
	if loc == "" {
		return ""
	}
	return path.Join(p.project, loc)
}

func (p *page) line(indent int, parts ...string) {
	separator := spaces(indent)
	for _, part := range parts {
		if part != "" {
			p.WriteString(separator)
			p.WriteString(part)
			separator = "  "
		}
	}
	p.WriteByte('\n')
}

// field writes a labelled value. Further lines have a gutter, so that a value
// cannot pose as a line of the report.
func (p *page) field(indent int, label string, s style, value string) {
	if value == "" {
		return
	}
	lines := strings.Split(strings.TrimRight(Clean(value), "\n"), "\n")
	margin, gutter := fmt.Sprintf("%-9s ", label), ""
	if len(lines) > 1 {
		gutter = "│ "
	}
	for i, line := range lines {
		if p.brief && i == briefLines && len(lines) > briefLines+1 {
			p.line(indent, p.paint.in(dim, margin+"… "+count(len(lines)-i)+" more lines"))
			return
		}
		if p.brief {
			line = clip(line, briefColumns)
		}
		parts := []string{line}
		if room := p.width - indent - columns(margin+gutter); room >= narrowestWrap {
			parts = Wrap(line, room)
		}
		for _, part := range parts {
			p.line(indent, p.paint.in(dim, margin+gutter)+p.paint.in(s, part))
			margin = spaces(len(margin))
		}
	}
}

func mark(outcome record.Outcome) (string, style) {
	switch outcome {
	case record.Passed:
		return "✓", green
	case record.Failed:
		return "✗", red
	case record.Skipped:
		return "-", dim
	}
	return "!", yellow
}

// assertion writes one assertion, with the values that it compared.
func (p *page) assertion(indent int, assertion *record.Assertion) {
	symbol, s := mark(record.Passed)
	switch {
	case assertion.Passed:
	case assertion.Severity == record.Soft:
		symbol, s = "~", yellow
	default:
		symbol, s = mark(record.Failed)
	}
	name := Inline(assertionName(assertion))
	if p.brief {
		name = clip(name, briefColumns)
	}
	p.line(indent, p.paint.in(s, symbol)+" "+name, p.paint.in(dim, grading(assertion)), p.paint.in(cyan, Inline(p.locate(assertion.Loc))))
	if !assertion.Passed {
		p.field(indent+2, "expected", green, assertion.Expected)
		p.field(indent+2, "actual", red, assertion.Actual)
	}
	p.field(indent+2, "detail", plain, assertion.Detail)
}

func assertionName(assertion *record.Assertion) string {
	if assertion.Group == "" {
		return assertion.Name
	}
	return assertion.Group + " › " + assertion.Name
}

// grading says what a plain pass or fail does not.
func grading(assertion *record.Assertion) string {
	var notes []string
	if assertion.Severity == record.Soft {
		notes = append(notes, "soft")
	}
	if assertion.Threshold != nil || assertion.Severity == record.Soft || assertion.Score != 0 && assertion.Score != 1 {
		notes = append(notes, "score "+strconv.FormatFloat(assertion.Score, 'g', 4, 64))
	}
	if assertion.Threshold != nil {
		notes = append(notes, "needs "+strconv.FormatFloat(*assertion.Threshold, 'g', -1, 64))
	}
	return strings.Join(notes, ", ")
}

func (p *page) fault(indent int, err *fault.Error) {
	p.field(indent, "error", yellow, errorText(err))
	p.field(indent, "stack", dim, frames(err.Stack))
	p.field(indent, "hint", bold, err.Hint)
}

// frames sets a stack's lines flush, and drops the repeats of a recursion.
func frames(stack string) string {
	lines := strings.Split(stack, "\n")
	for i := range lines {
		lines[i] = strings.TrimPrefix(lines[i], "    ")
	}
	return strings.Join(slices.Compact(lines), "\n")
}

func errorText(err *fault.Error) string { return string(err.Code) + ": " + err.Message }

// problems writes what went wrong in an attempt.
func (p *page) problems(indent int, result *record.Result) {
	missed := 0
	for i := range result.Assertions {
		if assertion := &result.Assertions[i]; !assertion.Passed {
			if missed++; !p.brief || missed <= briefAssertions {
				p.assertion(indent, assertion)
			}
		}
	}
	if p.brief && missed > briefAssertions {
		p.line(indent, p.paint.in(dim, "… "+count(missed-briefAssertions)+" more missed"))
	}
	if result.Error != nil {
		p.fault(indent, result.Error)
	}
	if culprit := culprit(result); culprit == nil || culprit.Loc == "" {
		p.field(indent, "eval", cyan, p.locate(result.Loc))
	}
}

// culprit is the first gate that an attempt missed, or else its first soft
// miss. An errored attempt has none.
func culprit(result *record.Result) (found *record.Assertion) {
	if result.Outcome == record.Errored {
		return nil
	}
	for i := range result.Assertions {
		if assertion := &result.Assertions[i]; !assertion.Passed {
			if assertion.Severity != record.Soft {
				return assertion
			}
			found = cmp.Or(found, assertion)
		}
	}
	return found
}

// Reason says in a line why an attempt did not simply pass.
func Reason(result *record.Result) string {
	if result.Error != nil {
		return clip(Inline(errorText(result.Error)), briefColumns)
	}
	missed := culprit(result)
	if missed == nil || result.Outcome == record.Skipped {
		return clip(Inline(result.SkipReason), briefColumns)
	}
	text := clip(Inline(assertionName(missed)), briefColumns/4)
	if notes := grading(missed); notes != "" {
		text += " (" + notes + ")"
	}
	if missed.Expected == "" && missed.Actual == "" {
		return text
	}
	return text + ": expected " + clip(Inline(cmp.Or(missed.Expected, "a pass")), briefColumns/4) +
		", got " + clip(Inline(cmp.Or(missed.Actual, "nothing")), briefColumns/4)
}

// Place splits path:line:column. The line is 0 when there is none.
func Place(loc string) (file string, line int) {
	for range 2 {
		colon := strings.LastIndexByte(loc, ':')
		number, err := strconv.ParseUint(loc[colon+1:], 10, 31)
		if colon < 0 || err != nil {
			break
		}
		loc, line = loc[:colon], int(number)
	}
	return loc, line
}

// blame is the location of what went wrong in an attempt.
func blame(result *record.Result) string {
	if missed := culprit(result); missed != nil && missed.Loc != "" {
		return missed.Loc
	}
	return result.Loc
}
