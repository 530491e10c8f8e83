package check

import (
	"strconv"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// condition is a predicate of the guest's that a match depends on.
type condition struct{ predicate, value *Value }

// matches reports whether a value has all that a pattern asks for. The guest is
// asked only about a value that fits in every other way, and then about all of it.
func (s *Scorer) matches(pattern, value *Value) bool {
	var conditions []condition
	if !s.fits(pattern, value, &conditions) {
		return false
	}
	met := true
	for _, c := range conditions {
		var json []byte
		switch {
		case s.foreseen:
		case c.predicate.items[1].isTrue():
			json = wire.AppendString(nil, s.textOf(c.value))
		case c.value.Defined() && s.spend(c.value.weight()):
			json = c.value.render(nil, forGuest)
		}
		met = s.ask(c.predicate, json) && met
	}
	return met
}

func (s *Scorer) fits(pattern, value *Value, conditions *[]condition) bool {
	if !s.spend(fuelPerStep + len(pattern.key)) {
		return false
	}
	switch pattern.kind {
	case regex:
		return value.Defined() && s.search(pattern.text, s.textOf(value))
	case predicate:
		*conditions = append(*conditions, condition{pattern, value})
		return value.Defined() || !pattern.items[1].isTrue()
	case array, object:
		if value.kind != array && value.kind != object {
			return false
		}
		for i := range pattern.items {
			key := pattern.items[i].key
			if pattern.kind == array {
				key = strconv.Itoa(i)
			}
			if !s.fits(&pattern.items[i], value.property(key), conditions) {
				return false
			}
		}
		return true
	}
	return s.differ(pattern, value) == nil
}

// property looks a key up as JavaScript does, in arrays too.
func (v *Value) property(key string) *Value {
	if v.kind != array {
		return v.member(key)
	}
	if key == "length" {
		return &Value{kind: number, text: strconv.Itoa(len(v.items))}
	}
	if at, err := strconv.Atoi(key); err == nil && at >= 0 && at < len(v.items) {
		return &v.items[at]
	}
	return &nothing
}

// matchesText is matches for a pattern that may be left out.
func (s *Scorer) matchesText(pattern *Value, subject string) bool {
	return !pattern.Defined() || s.matches(pattern, &Value{kind: text, text: subject})
}

// contains is matches, except that a string is looked for anywhere in the subject.
func (s *Scorer) contains(pattern *Value, subject string) bool {
	if pattern.kind == text {
		return s.spend(fuelPerStep+(len(subject)+len(pattern.text))*FuelPerByte) && strings.Contains(subject, pattern.text)
	}
	return s.matchesText(pattern, subject)
}

// textOf returns a string as it is, and anything else as JSON.
func (s *Scorer) textOf(v *Value) string {
	if v.kind == text || !s.spend(v.weight()) {
		return v.text
	}
	return string(v.render(nil, asText))
}

// TextOf returns the text of a value, or false if there is nothing to read.
func (s *Scorer) TextOf(v *Value) (string, bool) {
	if v.kind == undefined || v.kind == null || v.kind == absent {
		return "", false
	}
	return s.textOf(v), true
}

// preparePattern resolves a pattern's tags and compiles its regular
// expressions, so that a bad one is an error even if nothing is matched against it.
func (s *Scorer) preparePattern(pattern *Value) {
	s.fail(pattern.resolve(true))
	s.compileWithin(pattern)
}

func (s *Scorer) compileWithin(pattern *Value) {
	if pattern.kind == regex {
		s.compile(pattern.text)
	}
	for i := range pattern.items {
		s.compileWithin(&pattern.items[i])
	}
}

func (s *Scorer) prepareTextPattern(owner string, pattern *Value) {
	s.preparePattern(pattern)
	if pattern.kind == text || pattern.kind == regex || pattern.kind == predicate {
		return
	}
	err := fault.New(fault.Guest, "%s needs a string or a regular expression, not %s", owner, show(pattern))
	if pattern.kind == number {
		err = err.WithHint("compare numbers with equals or closeTo: as text, 5 is found in 25")
	}
	s.fail(err)
}

// stripComments removes JavaScript's comments, without regard to strings.
func stripComments(source string) string {
	return removeSpans(removeSpans(source, "/*", "*/"), "//", "\n")
}

func removeSpans(source, opening, closing string) string {
	var kept strings.Builder
	for {
		before, rest, opened := strings.Cut(source, opening)
		_, after, closed := strings.Cut(rest, closing)
		if !opened || !closed && closing != "\n" {
			return kept.String() + source
		}
		kept.WriteString(before)
		if closed && closing == "\n" {
			kept.WriteString(closing)
		}
		source = after
	}
}
