// Package nesting bounds the depth of JSON from packs, agents and data sets, so
// that whatever walks it may recurse.
package nesting

import (
	"bytes"
	"fmt"
)

// Limit is the most arrays and objects that may enclose one another.
const Limit = 256

// ErrTooDeep is the error for JSON beyond the Limit.
var ErrTooDeep = fmt.Errorf("values are nested more than %d deep", Limit)

// Check refuses JSON text that is nested too deeply. It checks nothing else.
func Check(text []byte) error {
	if len(text) <= Limit || bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) <= Limit {
		return nil
	}
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '[' || c == '{':
			if depth++; depth > Limit {
				return ErrTooDeep
			}
		case c == ']' || c == '}':
			depth--
		}
	}
	return nil
}
