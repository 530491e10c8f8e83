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

// Raw is the text of one valid JSON value, or empty where there is none.
type Raw string

// Members yields the keys and values of an object.
func (r Raw) Members() iter.Seq2[string, Raw] {
	return func(yield func(string, Raw) bool) {
		if !r.startsWith('{') {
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
		if !r.startsWith('[') {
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
	number, _ := strconv.Atoi(string(r))
	return number
}

// Text returns the contents of a string, or the JSON of any other value.
func (r Raw) Text() string {
	if !r.startsWith('"') {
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

// unescape reads what follows a backslash.
func unescape(text string) (char rune, length int) {
	if short := strings.IndexByte("bfnrt", text[0]); short >= 0 {
		return rune("\b\f\n\r\t"[short]), 1
	}
	if text[0] != 'u' {
		return rune(text[0]), 1
	}
	first := hex(text[1:5])
	if utf16.IsSurrogate(first) && strings.HasPrefix(text[5:], `\u`) {
		if pair := utf16.DecodeRune(first, hex(text[7:11])); pair != utf8.RuneError {
			return pair, 11
		}
	}
	return first, 5
}

func hex(digits string) rune {
	number, _ := strconv.ParseUint(digits, 16, 16)
	return rune(number)
}

func (r Raw) startsWith(char byte) bool { return r != "" && r[0] == char }

// next splits off the next key or value. It is empty at the end of an object or array.
func (r Raw) next() (value, rest Raw) {
	for r != "" && isSeparator(r[0]) {
		r = r[1:]
	}
	depth := 0
	for i := 0; i < len(r); i++ {
		switch char := r[i]; {
		case char == '"':
			for i++; r[i] != '"'; i++ {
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
