package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// differenceContext is how many bytes are shown on each side of a difference in a long text.
const differenceContext = 40

// difference is the first place at which two values part. Either side is nil if it has no such place.
type difference struct {
	path             path
	expected, actual *Value
}

// differ returns nil for equal values.
func (s *Scorer) differ(expected, actual *Value) *difference {
	if !s.spend(fuelPerStep+len(expected.key)) || expected.kind != actual.kind {
		return &difference{expected: expected, actual: actual}
	}
	var same bool
	switch expected.kind {
	case array, object:
		return s.differWithin(expected, actual)
	case set, mapping:
		same = s.canonical(expected) == s.canonical(actual)
	case number, date:
		same = s.spend((len(expected.text)+len(actual.text))*fuelPerDigit) && sameNumber(expected.text, actual.text)
	default:
		same = s.spend(len(expected.text)) && expected.text == actual.text
	}
	if same {
		return nil
	}
	return &difference{expected: expected, actual: actual}
}

func (s *Scorer) differWithin(expected, actual *Value) *difference {
	for i := range expected.items {
		found := &difference{expected: &expected.items[i]}
		if at := counterpart(actual, expected, i); at >= 0 {
			found = s.differ(&expected.items[i], &actual.items[at])
		}
		if found != nil {
			found.path = found.path.within(expected, i)
			return found
		}
	}
	for i := 0; len(actual.items) > len(expected.items) && s.spend(fuelPerStep+len(actual.items[i].key)); i++ {
		if counterpart(expected, actual, i) < 0 {
			return &difference{path: path{}.within(actual, i), actual: &actual.items[i]}
		}
	}
	return nil
}

// counterpart finds the place in v that answers to other's item i, or returns -1.
func counterpart(v, other *Value, i int) int {
	if v.kind == object {
		return v.position(other.items[i].key)
	}
	if i < len(v.items) {
		return i
	}
	return -1
}

func (d *difference) String() string {
	switch {
	case d.actual == nil:
		return fmt.Sprintf("%s is missing; expected %s", d.path, show(d.expected))
	case d.expected == nil:
		return fmt.Sprintf("%s is not expected; got %s", d.path, show(d.actual))
	}
	if want, got := d.expected.text, d.actual.text; d.expected.kind == text && d.actual.kind == text && max(len(want), len(got)) > 2*differenceContext {
		at := 0
		for at < min(len(want), len(got)) && want[at] == got[at] {
			at++
		}
		around := func(s string) string {
			return showText(s[runeStart(s, max(at-differenceContext, 0)):runeStart(s, min(at+differenceContext, len(s)))])
		}
		return fmt.Sprintf("at %s, near byte %d: expected %s, got %s", d.path, at, around(want), around(got))
	}
	if len(d.path) == 0 {
		return ""
	}
	return fmt.Sprintf("at %s: expected %s, got %s", d.path, show(d.expected), show(d.actual))
}

// canonical is a text that equal values share and others do not, so that
// unordered collections compare by sorting rather than pair by pair.
func (s *Scorer) canonical(v *Value) string {
	if !s.spend(fuelPerValue + len(v.text)*fuelPerDigit) {
		return ""
	}
	body := v.text
	if (v.kind == number || v.kind == date) && isFinite(v.text) {
		exact := numberValue(v.text)
		body = strconv.Itoa(exact.sign) + " " + exact.digits + " " + strconv.FormatInt(exact.point, 10)
	}
	if len(v.items) > 0 {
		parts, size := make([]string, len(v.items)), 0
		for i := range v.items {
			parts[i] = s.canonical(&v.items[i])
			if v.kind == object {
				parts[i] += strconv.Quote(v.items[i].key)
			}
			size += len(parts[i])
		}
		if !s.spend(size * FuelPerByte) {
			return ""
		}
		if v.kind != array {
			slices.Sort(parts)
		}
		body = strings.Join(parts, "")
	}
	return string(rune('a'+v.kind)) + strconv.Itoa(len(body)) + ":" + body
}
