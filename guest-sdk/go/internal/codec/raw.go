// Package codec reads and writes the ABI's JSON.
//
// encoding/json would add a third to every pack's code, which each run loads.
// It also cannot write the ABI's tagged values, drops unexported fields from
// values under comparison, and leaves a misspelt column of a data set empty
// rather than report it.
package codec

import (
	"iter"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Raw is the text of one JSON value, or empty where there is none. On other
// text its methods do not panic, but only Valid and Decode mean anything.
type Raw string

// Members yields the keys and values of an object.
func (r Raw) Members() iter.Seq2[string, Raw] {
	return func(yield func(string, Raw) bool) {
		if r = r.trimmed(); !r.startsWith('{') {
			return
		}
		key, rest := r[1:].next()
		for key != "" {
			var value Raw
			if value, rest = rest.next(); !yield(key.Text(), value) {
				return
			}
			key, rest = rest.next()
		}
	}
}

// Elements yields the values of an array.
func (r Raw) Elements() iter.Seq[Raw] {
	return func(yield func(Raw) bool) {
		if r = r.trimmed(); !r.startsWith('[') {
			return
		}
		for value, rest := r[1:].next(); value != "" && yield(value); {
			value, rest = rest.next()
		}
	}
}

// Get returns a member of an object.
func (r Raw) Get(name string) Raw {
	for key, value := range r.Members() {
		if key == name {
			return value
		}
	}
	return ""
}

// Int returns an integer, or else 0.
func (r Raw) Int() int {
	number, _ := strconv.Atoi(string(r.trimmed()))
	return number
}

// Text returns the contents of a string, or the JSON of any other value.
func (r Raw) Text() string {
	if r = r.trimmed(); !r.startsWith('"') || len(r) < 2 {
		return string(r)
	}
	before, rest, escaped := strings.Cut(string(r[1:len(r)-1]), `\`)
	if !escaped {
		return before
	}
	var text strings.Builder
	text.Grow(len(r))
	for text.WriteString(before); escaped; text.WriteString(before) {
		char, length := unescape(rest)
		text.WriteRune(char)
		before, rest, escaped = strings.Cut(rest[length:], `\`)
	}
	return text.String()
}

// unescape reads what follows a backslash. The length is 0 if that is no escape.
func unescape(text string) (char rune, length int) {
	if text != "" {
		if short := strings.IndexByte(`"\/bfnrt`, text[0]); short >= 0 {
			return rune("\"\\/\b\f\n\r\t"[short]), 1
		}
	}
	first, found := codeUnit(text, "u")
	if !found {
		return '\\', 0
	}
	second, _ := codeUnit(text[5:], `\u`)
	if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
		return pair, 11
	}
	return first, 5
}

func codeUnit(text, prefix string) (unit rune, found bool) {
	if text, found = strings.CutPrefix(text, prefix); !found || len(text) < 4 {
		return 0, false
	}
	number, err := strconv.ParseUint(text[:4], 16, 16)
	return rune(number), err == nil
}

func (r Raw) startsWith(char byte) bool { return r != "" && r[0] == char }

// trimmed is for text that an eval wrote; the host's has no space around it.
func (r Raw) trimmed() Raw {
	for r != "" && r[0] <= ' ' {
		r = r[1:]
	}
	for r != "" && r[len(r)-1] <= ' ' {
		r = r[:len(r)-1]
	}
	return r
}

// next splits off the next key or value. It is empty at the end of an object or array.
func (r Raw) next() (value, rest Raw) {
	for r != "" && isSeparator(r[0]) {
		r = r[1:]
	}
	depth := 0
	for i := 0; i < len(r); i++ {
		switch char := r[i]; {
		case char == '"':
			for i++; i < len(r) && r[i] != '"'; i++ {
				if r[i] == '\\' {
					i++
				}
			}
		case char == '{' || char == '[':
			depth++
		case depth > 0 && (char == '}' || char == ']'):
			depth--
		case depth == 0 && (char == '}' || char == ']' || isSeparator(char)):
			return r[:i], r[i:]
		}
	}
	return r, ""
}

func isSeparator(char byte) bool { return char <= ' ' || char == ',' || char == ':' }
