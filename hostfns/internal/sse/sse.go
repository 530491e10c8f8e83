// Package sse splits a body of server-sent events.
package sse

import (
	"bytes"
	"iter"
)

// Data yields the data of each event. A last event counts even without its
// blank line, so a protocol must tell a cut stream by its own end marker.
func Data(body []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		rest := bytes.TrimPrefix(body, []byte("\ufeff"))
		var lines [][]byte
		for len(rest) > 0 {
			var line []byte
			line, rest = cutLine(rest)
			if value, isData := bytes.CutPrefix(line, []byte("data:")); isData {
				lines = append(lines, bytes.TrimPrefix(value, []byte(" ")))
			}
			if len(line) == 0 || len(rest) == 0 {
				if data := bytes.Join(lines, []byte("\n")); len(data) > 0 && !yield(data) {
					return
				}
				lines = lines[:0]
			}
		}
	}
}

func cutLine(text []byte) (line, rest []byte) {
	end := bytes.IndexAny(text, "\r\n")
	switch {
	case end < 0:
		return text, nil
	case bytes.HasPrefix(text[end:], []byte("\r\n")):
		return text[:end], text[end+2:]
	}
	return text[:end], text[end+1:]
}
