package eval

import (
	"reflect"
	"slices"

	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/codec"
)

// Matcher scores a value from 0 to 1. All but [Similarity] are gates by default.
type Matcher struct {
	kind string
	// keys adds what the kind needs, given the value that is being scored.
	keys      func(o codec.Object, value any) codec.Object
	parts     []Matcher
	strip     bool
	label     string
	severity  string
	threshold *float64
}

// Includes passes if the text has a substring, or a match of a [Regex] or *regexp.Regexp.
func Includes(pattern any) Matcher { return expecting("includes", pattern) }

// Excludes passes if the text lacks what [Includes] looks for.
func Excludes(pattern any) Matcher { return expecting("excludes", pattern) }

// Equals compares deeply, as JSON: a struct can equal a map, and an int a float.
func Equals(expected any) Matcher { return expecting("equals", expected) }

// Matches passes if a regular expression matches the text.
func Matches(expression Regex) Matcher { return expecting("matches", expression) }

// Similarity scores text by its edit distance. It is soft, with a threshold of 0.6.
func Similarity(expected string) Matcher { return expecting("similarity", expected) }

func expecting(kind string, expected any) Matcher {
	return Matcher{kind: kind, keys: func(o codec.Object, _ any) codec.Object { return o.Value("expected", expected) }}
}

// CloseTo passes if a number is within tolerance of expected.
func CloseTo(expected, tolerance float64) Matcher {
	return Matcher{kind: "closeTo", keys: func(o codec.Object, _ any) codec.Object {
		return o.JSON("expected", expected).JSON("tolerance", tolerance)
	}}
}

// JSONSchema passes if the value is valid under the schema.
func JSONSchema(schema JSON) Matcher {
	return Matcher{kind: "jsonSchema", keys: func(o codec.Object, _ any) codec.Object { return o.JSON("schema", schema) }}
}

// IsDefined passes unless the value is nil or empty [JSON].
func IsDefined() Matcher { return Matcher{kind: "isDefined"} }

// IsTrue passes for true. The label says in reports what should hold.
func IsTrue(label string) Matcher { return Matcher{kind: "isTrue", label: label} }

// IsFalse passes for false. The label says in reports what should not hold.
func IsFalse(label string) Matcher { return Matcher{kind: "isFalse", label: label} }

// CommandSucceeded passes for a [CommandResult] whose exit code is 0.
func CommandSucceeded() Matcher { return Matcher{kind: "commandSucceeded"} }

// Not passes if the matcher does not.
func Not(matcher Matcher) Matcher { return Matcher{kind: "not", parts: []Matcher{matcher}} }

// All passes if every matcher does.
func All(matchers ...Matcher) Matcher { return Matcher{kind: "all", parts: matchers} }

// Any passes if one matcher does.
func Any(matchers ...Matcher) Matcher { return Matcher{kind: "any", parts: matchers} }

// Satisfies passes if the predicate accepts the value. A value of another type
// is converted through JSON, and misses if it does not fit.
func Satisfies[Value any](label string, predicate func(Value) bool) Matcher {
	return Custom(label, func(value Value) Score {
		if predicate(value) {
			return Score{Value: 1}
		}
		return Score{}
	})
}

// Score is what a [Custom] matcher finds.
type Score struct {
	// Value is from 0 to 1.
	Value float64
	// Expected and Detail explain it in reports.
	Expected, Detail string
}

// Custom is a matcher that works out its own score. It takes values as [Satisfies] does.
func Custom[Value any](name string, score func(Value) Score) Matcher {
	return Matcher{kind: "own", keys: func(o codec.Object, value any) codec.Object {
		var found Score
		if converted, err := convert[Value](value); err != nil {
			found.Detail = err.Error()
		} else {
			found = score(converted)
		}
		return o.Text("name", name).Value("score", found.Value).Optional("detail", found.Detail).Optional("expected", found.Expected)
	}}
}

func convert[Value any](value any) (Value, error) {
	converted, same := value.(Value)
	text, isJSON := value.(JSON)
	if same && (!isJSON || reflect.TypeFor[Value]() == reflect.TypeFor[JSON]()) {
		return converted, nil
	}
	if !isJSON || text == "" {
		text = codec.Encode(value)
	}
	var fresh Value
	err := text.Decode(&fresh)
	return fresh, err
}

// StripComments makes [Includes] or [Excludes] ignore // and /* */ comments.
func (m Matcher) StripComments() Matcher {
	m.strip = true
	return m
}

// Gate returns a copy that counts as [Assertion.Gate] says.
func (m Matcher) Gate() Matcher {
	m.severity = "gate"
	return m
}

// Soft returns a copy that counts as [Assertion.Soft] says.
func (m Matcher) Soft() Matcher {
	m.severity = "soft"
	return m
}

// AtLeast returns a copy that counts as [Assertion.AtLeast] says.
func (m Matcher) AtLeast(threshold float64) Matcher {
	if m.threshold = &threshold; m.severity == "" {
		m.severity = "soft"
	}
	return m
}

func (m Matcher) isOwn() bool { return m.kind == "own" || slices.ContainsFunc(m.parts, Matcher.isOwn) }

func (m Matcher) readsText() bool {
	return m.kind == "includes" || m.kind == "excludes" || m.kind == "matches" || m.kind == "similarity" || slices.ContainsFunc(m.parts, Matcher.readsText)
}

// subject gives a text matcher the text of bytes, and of the likes of *url.URL
// and *strings.Builder, whose JSON would exclude every word.
func (m Matcher) subject(value any) any {
	switch typed := value.(type) {
	case []byte:
		if m.readsText() {
			return string(typed)
		}
	case interface{ String() string }:
		if held := reflect.ValueOf(value); m.readsText() && held.Kind() == reflect.Pointer && !held.IsNil() {
			return typed.String()
		}
	}
	return value
}

// apply adds the matcher to a request that scores value.
func (m Matcher) apply(message codec.Object, value any) codec.Object {
	message = message.Object("matcher", func(o codec.Object) codec.Object { return m.describe(o, value) })
	return m.withThreshold(message.Optional("severity", m.severity))
}

func (m Matcher) describe(o codec.Object, value any) codec.Object {
	o = o.Text("kind", m.kind).Optional("label", m.label).Flag("stripComments", m.strip)
	if m.keys != nil {
		o = m.keys(o, value)
	}
	if m.parts == nil {
		return o
	}
	return o.Objects("matchers", len(m.parts), func(part codec.Object, i int) codec.Object {
		return m.parts[i].withThreshold(m.parts[i].describe(part, value))
	})
}

func (m Matcher) withThreshold(o codec.Object) codec.Object {
	if m.threshold == nil {
		return o
	}
	return o.JSON("threshold", *m.threshold)
}
