// Package nesting bounds the depth of JSON from packs, agents and data sets, so
// that whatever walks it may recurse.
package nesting

import (
	"bytes"
	"errors"
	"strconv"
)

// Limit is the most arrays and objects that may enclose one another.
const Limit = 256

// ErrTooDeep is the error for JSON beyond the Limit.
var ErrTooDeep = errors.New("values are nested more than " + strconv.Itoa(Limit) + " deep")

// Check refuses JSON text that is nested too deeply. It checks nothing else.
func Check(text []byte) error {
	if len(text) <= Limit {
		return nil
	}
	_, err := Count(text)
	return err
}

// Count is Check that also returns at least the number of values in the text.
func Count(text []byte) (int, error) {
	values, depth := 1, 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
		case ',':
			values++
		case '[', '{':
			values++
			if depth++; depth > Limit {
				return 0, ErrTooDeep
			}
		case ']', '}':
			depth--
		}
	}
	return values, nil
}

func closingQuote(text []byte, at int) int {
	for {
		next := bytes.IndexByte(text[at+1:], '"')
		if next < 0 {
			return len(text)
		}
		at += 1 + next
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
	}
}
