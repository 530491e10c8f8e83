package codec

import "strings"

// Valid reports whether the text is one JSON value. The host's always is, but
// an eval may convert a model's reply.
func (r Raw) Valid() bool {
	s := scanner{rest: string(r)}
	return s.value(0) && s.skipSpace() == ""
}

// scanner's methods consume what they accept.
type scanner struct{ rest string }

func (s *scanner) value(depth int) bool {
	if s.skipSpace() == "" || depth > maxDepth {
		return false
	}
	switch s.rest[0] {
	case '"':
		return s.text()
	case '{':
		return s.sequence("}", func() bool { return s.text() && s.punctuation(":") && s.value(depth+1) })
	case '[':
		return s.sequence("]", func() bool { return s.value(depth + 1) })
	}
	return s.word("true") || s.word("false") || s.word("null") || s.number()
}

func (s *scanner) sequence(closing string, item func() bool) bool {
	if s.rest = s.rest[1:]; s.punctuation(closing) {
		return true
	}
	for item() {
		if !s.punctuation(",") {
			return s.punctuation(closing)
		}
	}
	return false
}

func (s *scanner) text() bool {
	if !s.punctuation(`"`) {
		return false
	}
	for i := 0; i < len(s.rest) && s.rest[i] >= ' '; i++ {
		switch s.rest[i] {
		case '"':
			s.rest = s.rest[i+1:]
			return true
		case '\\':
			_, length := unescape(s.rest[i+1:])
			if i += length; length == 0 {
				return false
			}
		}
	}
	return false
}

func (s *scanner) number() bool {
	s.word("-")
	if !s.word("0") && !s.digits() || s.word(".") && !s.digits() {
		return false
	}
	if !s.word("e") && !s.word("E") {
		return true
	}
	_ = s.word("+") || s.word("-")
	return s.digits()
}

func (s *scanner) digits() (found bool) {
	for s.rest != "" && '0' <= s.rest[0] && s.rest[0] <= '9' {
		s.rest, found = s.rest[1:], true
	}
	return found
}

func (s *scanner) punctuation(mark string) bool {
	s.skipSpace()
	return s.word(mark)
}

func (s *scanner) word(word string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, word)
	return found
}

func (s *scanner) skipSpace() string {
	for s.rest != "" && (s.rest[0] == ' ' || s.rest[0] == '\n' || s.rest[0] == '\t' || s.rest[0] == '\r') {
		s.rest = s.rest[1:]
	}
	return s.rest
}
