package typescript

import (
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// source is one of the project's scripts, as tokens without comments.
type source struct {
	name   string
	text   string
	tokens []token
}

type token struct {
	kind   js.TokenType
	text   string
	offset int
	line   int
}

// The lexer knows JavaScript, which has all of TypeScript's tokens but "@".
// Every error builds a message from the start of the text, so past a few, as in
// a file that is not a script, the rest is left to esbuild to refuse.
const mostLexerErrors = 1000

func scan(name, text string) *source {
	scanned := &source{name: name, text: text}
	input := parse.NewInputString(text)
	lexer := js.NewLexer(input)
	line := 1
	for failures := 0; input.Offset() < len(text) && failures < mostLexerErrors; {
		start := input.Offset()
		kind, _ := lexer.Next()
		if (kind == js.DivToken || kind == js.DivEqToken) && !scanned.endsWithOperand() {
			kind, _ = lexer.RegExp()
		}
		spelling := text[start:min(input.Offset(), len(text))]
		switch kind {
		case js.WhitespaceToken, js.LineTerminatorToken, js.CommentToken, js.CommentLineTerminatorToken:
		case js.ErrorToken:
			failures++
		default:
			scanned.tokens = append(scanned.tokens, token{kind, spelling, start, line})
		}
		line += strings.Count(spelling, "\n")
	}
	return scanned
}

// endsWithOperand tells a division from the start of a RegExp.
func (s *source) endsWithOperand() bool {
	last := len(s.tokens) - 1
	switch kind := s.at(last).kind; kind {
	case js.CloseParenToken, js.CloseBracketToken, js.StringToken, js.TemplateToken, js.TemplateEndToken,
		js.IncrToken, js.DecrToken, js.ThisToken, js.PrivateIdentifierToken:
		return true
	case js.NotToken:
		// After an operand, "!" is TypeScript's "not null".
		before := s.at(last - 1)
		return js.IsIdentifier(before.kind) || before.kind == js.CloseParenToken || before.kind == js.CloseBracketToken
	default:
		return kind == js.LtToken || js.IsNumeric(kind) || js.IsIdentifier(kind) || js.IsIdentifierName(kind) && s.at(last-1).text == "."
	}
}

func (s *source) at(index int) token {
	if index < 0 || index >= len(s.tokens) {
		return token{}
	}
	return s.tokens[index]
}

// rewritten returns the text to bundle. Lines keep their numbers.
func (s *source) rewritten() string {
	var text strings.Builder
	copied := 0
	replace := func(from, to int, with string) {
		start, end := s.at(from).offset, s.at(to).offset+len(s.at(to).text)
		text.WriteString(s.text[copied:start] + with + strings.Repeat("\n", s.at(to).line-s.at(from).line))
		copied = end
	}
	for i, current := range s.tokens {
		switch {
		case current.kind != js.ImportToken || s.at(i-1).text == ".":
		case s.spells(i+1, ".", "meta"):
			// In a bundle, it would be the same for every file.
			file := "/" + s.name
			address := url.URL{Scheme: "file", Path: file}
			replace(i, i+2, fmt.Sprintf("Object({ url: %s, dirname: %s, filename: %s })", quote(address.String()), quote(path.Dir(file)), quote(file)))
		case s.spells(i+1, "{", "z", "}", "from") && strings.Trim(s.at(i+5).text, `"'`) == "zod":
			// This is the same object, but esbuild can drop what is not used of it, such as the locales.
			replace(i+1, i+3, "* as z ")
		}
	}
	return text.String() + s.text[copied:]
}

func (s *source) spells(from int, words ...string) bool {
	for i, word := range words {
		if s.at(from+i).text != word {
			return false
		}
	}
	return true
}
