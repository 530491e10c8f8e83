// Package check scores values and conversations. It is deterministic, does no
// I/O, and charges its work as fuel before doing it.
package check

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

type kind uint8

const (
	undefined kind = iota
	null
	boolean
	number
	text
	array
	object
	date
	set
	// mapping is a Map. Its items are arrays of a key and a value.
	mapping
	file
	// absent is a file or structured output that is not there; its text says which.
	absent
	regex
	// predicate is a function of the guest's; its items are its number and whether it takes text.
	predicate
)

// indexedMembers is the size from which an object's members are found by map.
const indexedMembers = 8

// Value is JSON that keeps the order of keys and the digits of numbers, or one
// of the things that the ABI's tags stand for. The zero Value is undefined.
type Value struct {
	kind kind
	text string
	// key is the value's name in the object that holds it.
	key   string
	items []Value
	index map[string]int
}

// Text returns a string Value.
func Text(s string) Value { return Value{kind: text, text: s} }

// Absent stands for something that is not there, such as a file. It meets no
// matcher, nor the negation of one.
func Absent(why string) Value { return Value{kind: absent, text: why} }

// Defined reports whether there is a value at all.
func (v *Value) Defined() bool { return v.kind != undefined }

// File returns the path of a $file.
func (v *Value) File() (path string, ok bool) { return v.text, v.kind == file }

// UnmarshalJSONFrom reads plain JSON. The caller has bounded its depth.
func (v *Value) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	switch token.Kind() {
	case 'n':
		*v = Value{kind: null, text: "null"}
	case 't', 'f':
		*v = Value{kind: boolean, text: token.String()}
	case '0':
		*v = Value{kind: number, text: token.String()}
	case '"':
		*v = Text(token.String())
	case '[':
		*v = Value{kind: array}
		return v.readItems(decoder, ']')
	default:
		*v = Value{kind: object}
		return v.readItems(decoder, '}')
	}
	return nil
}

func (v *Value) readItems(decoder *jsontext.Decoder, end jsontext.Kind) error {
	for decoder.PeekKind() != end {
		var item Value
		var key string
		if v.kind == object {
			name, err := decoder.ReadToken()
			if err != nil {
				return err
			}
			key = name.String()
		}
		if err := item.UnmarshalJSONFrom(decoder); err != nil {
			return err
		}
		item.key = key
		v.add(item)
	}
	_, err := decoder.ReadToken()
	return err
}

// add appends an item. In an object, it replaces a member of the same name.
func (v *Value) add(item Value) {
	if v.kind != object {
		v.items = append(v.items, item)
		return
	}
	if at := v.position(item.key); at >= 0 {
		v.items[at] = item
		return
	}
	v.items = append(v.items, item)
	if len(v.items) == indexedMembers {
		v.index = map[string]int{}
	}
	if v.index != nil {
		for at := len(v.index); at < len(v.items); at++ {
			v.index[v.items[at].key] = at
		}
	}
}

func (v *Value) position(key string) int {
	if v.index != nil {
		if at, found := v.index[key]; found {
			return at
		}
	} else if v.kind == object {
		for at := range v.items {
			if v.items[at].key == key {
				return at
			}
		}
	}
	return -1
}

// nothing is what a lookup finds when there is no such member. It is never changed.
var nothing Value

func (v *Value) member(key string) *Value {
	if at := v.position(key); at >= 0 {
		return &v.items[at]
	}
	return &nothing
}

func (v *Value) isTrue() bool { return v.kind == boolean && v.text == "true" }

// Resolve replaces the tags in a value from the guest with what they stand for.
func (v *Value) Resolve() error {
	if path := v.member("$file"); path.kind == text && len(v.items) == 1 {
		*v = Value{kind: file, text: path.text}
		return nil
	}
	return v.resolve(false)
}

func (v *Value) resolve(inPattern bool) error {
	if v.kind == object && inPattern && v.member("$guest").kind == number {
		*v = Value{kind: predicate, key: v.key, text: v.member("label").text, items: []Value{*v.member("$guest"), *v.member("text")}}
		return nil
	}
	if v.kind == object && len(v.items) == 1 && strings.HasPrefix(v.items[0].key, "$") {
		if err := v.untag(inPattern); err != nil {
			return err
		}
	}
	for i := range v.items {
		// Maps and Sets are compared whole, so they hold no patterns.
		if err := v.items[i].resolve(inPattern && v.kind != set && v.kind != mapping); err != nil {
			return err
		}
	}
	return nil
}

func (v *Value) untag(inPattern bool) error {
	tagged := v.items[0]
	tag, valid := tagged.key, true
	switch tag {
	case "$undefined":
		tagged = Value{}
	case "$number":
		valid = tagged.kind == text && !isFinite(tagged.text)
		tagged.kind = number
	case "$bigint":
		valid = tagged.kind == text && isNumber(tagged.text)
		tagged.kind = number
	case "$date":
		if tagged.kind != number {
			// JavaScript's invalid date has no time.
			tagged = Value{text: "NaN"}
		}
		tagged.kind = date
	case "$set":
		valid, tagged.kind = tagged.kind == array, set
	case "$map":
		valid, tagged.kind = tagged.kind == array, mapping
		for _, entry := range tagged.items {
			valid = valid && entry.kind == array && len(entry.items) == 2
		}
	case "$literal":
		valid = tagged.kind == object
	case "$file":
		return fault.New(fault.Guest, "a sandbox file can be checked only as a whole value").
			WithHint("read the file first, and use its text")
	case "$regex":
		if !inPattern {
			return nil
		}
		valid, tagged.kind = tagged.kind == text, regex
	default:
		return nil
	}
	if !valid {
		return fault.New(fault.Guest, "the %s tag holds the wrong kind of value", tag).WithHint("see docs/abi.md")
	}
	tagged.key = v.key
	*v = tagged
	return nil
}
