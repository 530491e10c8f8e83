package eval

import "github.com/wasmeval/wasmeval/guest-sdk/go/internal/codec"

// JSON is the text of a JSON value, or empty where there is none. It can be
// checked as it is, or read with its methods: Decode, Get, Text, Int and Any.
// A reply may be converted to JSON: if it is not Valid, Decode fails and a check sees a string.
type JSON = codec.Raw

// Object is shorthand for a JSON object. As a pattern it matches any object
// that has these keys, whose values are patterns in turn.
type Object = map[string]any

// Regex is a pattern that matches text. It has the syntax of package regexp,
// but the host runs it, so it adds nothing to the pack.
type Regex string

// AppendTag is how the SDK sends the pattern.
func (r Regex) AppendTag(o codec.Object) codec.Object { return o.Text("$regex", string(r)) }

// Predicate is a pattern made by [Where].
type Predicate struct {
	label   string
	accepts func(JSON) bool
}

// Where is a pattern that matches the values that decode to Value and that accepts returns true for.
func Where[Value any](label string, accepts func(Value) bool) Predicate {
	return Predicate{label, func(found JSON) bool {
		var value Value
		return found.Decode(&value) == nil && accepts(value)
	}}
}

// predicates are those that the host may ask about, by number.
var predicates []func(JSON) bool

// AppendTag is how the SDK sends the pattern.
func (p Predicate) AppendTag(o codec.Object) codec.Object {
	predicates = append(predicates, p.accepts)
	return o.Int("$guest", len(predicates)-1).Optional("label", p.label)
}
