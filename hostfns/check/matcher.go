package check

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/agnivade/levenshtein"

	"github.com/wasmeval/wasmeval/hostfns/record"
)

const (
	similarityThreshold = 0.6
	shownDetail         = 4000
	// shownMatchers is how many of the matchers in an all or any are described.
	shownMatchers = 8
)

// Matcher scores a value. docs/abi.md lists the keys of each kind.
type Matcher struct {
	Kind          string    `json:"kind"`
	Expected      Value     `json:"expected"`
	StripComments bool      `json:"stripComments"`
	Schema        *Value    `json:"schema"`
	Tolerance     *Value    `json:"tolerance"`
	Label         string    `json:"label"`
	Matchers      []Matcher `json:"matchers"`
	Threshold     *float64  `json:"threshold"`
	OwnName       string    `json:"name"`
	OwnScore      Value     `json:"score"`
	OwnDetail     string    `json:"detail"`

	compiled *schema
}

// Name is what a record calls the matcher.
func (m *Matcher) Name() string {
	switch {
	case m.Kind == "own":
		return Shorten(cmp.Or(m.OwnName, "own"), shownLabel)
	case m.Label != "":
		return m.Kind + "(" + Shorten(m.Label, shownLabel) + ")"
	case len(m.Matchers) > 0:
		return Shorten(m.Kind+"("+m.joinMatchers((*Matcher).Name, ", ")+")", shownLabel)
	}
	return m.Kind
}

func (m *Matcher) joinMatchers(describe func(*Matcher) string, separator string) string {
	var parts []string
	for i := range min(len(m.Matchers), shownMatchers) {
		parts = append(parts, describe(&m.Matchers[i]))
	}
	if len(m.Matchers) > shownMatchers {
		parts = append(parts, "…")
	}
	return strings.Join(parts, separator)
}

// Grade is the matcher's own severity and threshold.
func (m *Matcher) Grade() Grade {
	if m.Kind == "similarity" {
		return Grade{Severity: record.Soft, Threshold: cmp.Or(m.Threshold, new(similarityThreshold))}
	}
	return Grade{Severity: record.Gate, Threshold: m.Threshold}
}

// PrepareMatcher checks a matcher as the guest sent it, and readies it for Match.
func (s *Scorer) PrepareMatcher(m *Matcher) {
	s.fail(new(Grade).Set("", m.Threshold))
	switch m.Kind {
	case "includes", "excludes", "matches":
		s.prepareTextPattern(m.Kind, &m.Expected)
	case "equals":
		s.fail(m.Expected.resolve(false))
	case "similarity":
		if m.Expected.kind != text {
			s.refuse("similarity needs a string, not %s", show(&m.Expected))
		}
	case "closeTo":
		s.prepareCloseTo(m)
	case "jsonSchema":
		m.compiled = s.compileSchema(cmp.Or(m.Schema, &nothing))
	case "isDefined", "isTrue", "isFalse", "commandSucceeded":
	case "own":
		s.fail(m.OwnScore.resolve(false))
		if score := &m.OwnScore; !score.isFiniteNumber() || compareNumbers(score.text, "0") < 0 || compareNumbers(score.text, "1") > 0 {
			s.refuse("%s gave the score %s, which is not a number between 0 and 1", m.Name(), show(score))
		}
	case "not", "all", "any":
		if len(m.Matchers) == 0 || m.Kind == "not" && len(m.Matchers) > 1 {
			s.refuse("%s was given %d matchers", m.Kind, len(m.Matchers))
		}
		for i := 0; i < len(m.Matchers) && s.err == nil; i++ {
			s.PrepareMatcher(&m.Matchers[i])
		}
	default:
		s.fail(Unknown("matcher", m.Kind, "includes", "excludes", "equals", "matches", "jsonSchema", "similarity",
			"closeTo", "isDefined", "isTrue", "isFalse", "commandSucceeded", "not", "all", "any", "own"))
	}
}

func (s *Scorer) prepareCloseTo(m *Matcher) {
	if m.Tolerance == nil {
		m.Tolerance = &Value{kind: number, text: "0"}
	}
	s.fail(m.Expected.resolve(false))
	s.fail(m.Tolerance.resolve(false))
	if !m.Expected.isFiniteNumber() || !m.Tolerance.isFiniteNumber() || parseDecimal(m.Tolerance.text).sign < 0 {
		s.refuse("closeTo needs a finite number and a tolerance of 0 or more, not %s and %s", show(&m.Expected), show(m.Tolerance))
	}
}

func (v *Value) isFiniteNumber() bool { return v.kind == number && isFinite(v.text) }

// Match scores a value with a prepared matcher.
func (s *Scorer) Match(m *Matcher, value *Value) Score {
	score := s.match(m, value)
	score.Own = score.Own || s.asked > 0
	if score.Value < 1 && s.err == nil {
		score.Expected = m.expectation()
		// A matcher of the guest's own may keep the value to itself.
		if value.Defined() || m.Kind != "own" {
			score.Actual = show(value)
		}
	}
	return score
}

func (s *Scorer) match(m *Matcher, value *Value) Score {
	if !s.spend(fuelPerStep) {
		return Score{}
	}
	switch m.Kind {
	case "not", "all", "any":
		return s.combine(m, value)
	case "own":
		score, _ := strconv.ParseFloat(m.OwnScore.text, 64)
		return Score{Value: math.Abs(score), Detail: Shorten(m.OwnDetail, shownDetail), Own: true}
	case "isDefined":
		return scoreOf(value.kind != undefined && value.kind != null && value.kind != absent)
	}
	if value.kind == absent {
		return Score{unmeasured: true}
	}
	switch m.Kind {
	case "equals":
		if found := s.differ(&m.Expected, value); found != nil {
			return Score{Detail: s.explain(found)}
		}
		return scoreOf(true)
	case "isTrue", "isFalse":
		return scoreOf(value.kind == boolean && value.isTrue() == (m.Kind == "isTrue"))
	case "closeTo":
		return s.closeTo(m, value)
	case "commandSucceeded":
		return commandSucceeded(value)
	case "jsonSchema":
		return s.conforms(m.compiled, value)
	}
	return s.matchText(m, value)
}

func (s *Scorer) explain(finding fmt.Stringer) string {
	if !s.spend(shownDetail) {
		return ""
	}
	return finding.String()
}

func (s *Scorer) matchText(m *Matcher, value *Value) Score {
	if m.Kind == "matches" && m.Expected.kind == predicate && !m.Expected.items[1].isTrue() {
		return scoreOf(s.matches(&m.Expected, value))
	}
	subject, readable := s.TextOf(value)
	if !readable {
		return Score{unmeasured: true, Detail: "there is no text to check"}
	}
	if m.StripComments && s.spend(len(subject)*FuelPerByte) {
		subject = stripComments(subject)
	}
	switch m.Kind {
	case "similarity":
		return Score{Value: s.similarity(m.Expected.text, subject)}
	case "matches":
		return scoreOf(s.matchesText(&m.Expected, subject))
	}
	return scoreOf(s.contains(&m.Expected, subject) == (m.Kind == "includes"))
}

// combine has three truth values, so that not(any(…)) cannot pass on a part
// that was not measured. It scores every part, as the guest's answers go by order.
func (s *Scorer) combine(m *Matcher, value *Value) Score {
	var passed, missed int
	var own bool
	var firstMiss string
	for i := range m.Matchers {
		part := &m.Matchers[i]
		score := s.match(part, value)
		own = own || score.Own
		switch {
		case !score.unmeasured && (Grade{Threshold: part.Grade().Threshold}).Passes(score.Value):
			passed++
			continue
		case !score.unmeasured:
			missed++
		}
		if firstMiss == "" && s.spend(shownDetail) {
			firstMiss = strings.TrimSuffix(part.Name()+" failed: "+score.Detail, ": ")
		}
	}
	met, refuted := passed > 0, missed == len(m.Matchers)
	switch m.Kind {
	case "all":
		met, refuted = passed == len(m.Matchers), missed > 0
	case "not":
		met, refuted = refuted, met
	}
	score := scoreOf(met)
	score.Own, score.unmeasured = own, !met && !refuted
	if !met && (m.Kind == "all" || score.unmeasured) {
		score.Detail = Shorten(firstMiss, shownDetail)
	}
	return score
}

// similarity counts in UTF-16 units, so that a score is the same in every SDK and in NiceEval.
func (s *Scorer) similarity(a, b string) float64 {
	if !s.spend((len(a)+len(b))*fuelPerDigit) || a == b {
		return 1
	}
	a, lengthA := oneRunePerUnit(a)
	b, lengthB := oneRunePerUnit(b)
	longer := max(lengthA, lengthB)
	return buy(s, lengthA*lengthB*fuelPerEditCell, func() float64 {
		return float64(longer-levenshtein.ComputeDistance(a, b)) / float64(longer)
	})
}

func oneRunePerUnit(s string) (spelled string, units int) {
	// Surrogates are not runes, so they move to where no other unit can be.
	const shift = 0x10000
	var out strings.Builder
	for _, r := range s {
		if units++; utf16.RuneLen(r) == 2 {
			high, low := utf16.EncodeRune(r)
			out.WriteRune(high + shift)
			r = low + shift
			units++
		}
		out.WriteRune(r)
	}
	return out.String(), units
}

func (s *Scorer) closeTo(m *Matcher, value *Value) Score {
	if !s.spend(len(value.text) * FuelPerByte) {
		return Score{}
	}
	written := strings.TrimSpace(value.text)
	if value.kind != number && value.kind != text || !isNumber(written) {
		return Score{unmeasured: true, Detail: "the value is not a finite number"}
	}
	distance := new(big.Rat).Sub(s.rational(written), s.rational(m.Expected.text))
	return scoreOf(distance.Abs(distance).Cmp(s.rational(m.Tolerance.text)) <= 0)
}

func commandSucceeded(result *Value) Score {
	code := result.member("exitCode")
	if code.kind != number || len(code.text) > shownLabel {
		return Score{unmeasured: true, Detail: "the value is not a command's result"}
	}
	if sameNumber(code.text, "0") {
		return scoreOf(true)
	}
	detail := "exit code " + code.text
	if result.member("timedOut").isTrue() {
		detail = "timed out"
	}
	if output := cmp.Or(result.member("stderr").text, result.member("stdout").text); output != "" {
		detail += ": " + strings.TrimSpace(Shorten(output, shownDetail/2))
	}
	return Score{Detail: detail}
}

func (m *Matcher) expectation() string {
	switch m.Kind {
	case "includes":
		return "text that includes " + show(&m.Expected)
	case "excludes":
		return "text without " + show(&m.Expected)
	case "matches":
		return "a match for " + show(&m.Expected)
	case "similarity":
		return "text like " + show(&m.Expected)
	case "closeTo":
		return show(&m.Expected) + " ± " + show(m.Tolerance)
	case "jsonSchema":
		return "a value that fits " + show(m.Schema)
	case "isDefined":
		return "a value"
	case "isTrue":
		return "true"
	case "isFalse":
		return "false"
	case "commandSucceeded":
		return "exit code 0"
	case "not":
		return "not " + cmp.Or(m.Matchers[0].expectation(), m.Matchers[0].Name())
	case "all", "any":
		describe := func(part *Matcher) string { return cmp.Or(part.expectation(), part.Name()) }
		return Shorten(m.Kind+" of: "+m.joinMatchers(describe, "; "), 2*shownValue)
	case "own":
		if m.Expected.kind == text || !m.Expected.Defined() {
			return Shorten(m.Expected.text, shownValue)
		}
	}
	return show(&m.Expected)
}
