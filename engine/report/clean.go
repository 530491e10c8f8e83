package report

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// logCommands follow "##" in commands that GitHub Actions, Azure Pipelines and
// TeamCity obey anywhere in a line of a log.
var logCommands = []string{"[", "vso[", "teamcity["}

// Clean makes text safe to print in a terminal or a CI log. Newlines and tabs
// stay. Other control characters, invisible ones such as bidi overrides, and
// the marks that begin a CI command are spelt out, as in \x1b.
func Clean(text string) string {
	if isPlain(text) {
		return text
	}
	var clean strings.Builder
	lineStart := true
	for i, r := range text {
		rest := text[i:]
		switch {
		case strings.HasPrefix(rest, "\r\n"):
			continue
		case isHidden(r), isLogCommand(rest), lineStart && strings.HasPrefix(rest, "::"):
			clean.WriteString(spell(r))
		default:
			clean.WriteRune(r)
		}
		lineStart = r == '\n' || lineStart && (unicode.IsSpace(r) || isJoiner(r))
	}
	return clean.String()
}

func isPlain(text string) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '#' {
			return false
		}
	}
	return !strings.Contains(text, "::")
}

// isJoiner reports the invisible characters that emoji and some scripts need.
func isJoiner(r rune) bool { return r == '\u200c' || r == '\u200d' }

func isHidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' && r != '\n' && r != '\t' || r == '\x7f'
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Noncharacter_Code_Point) && !isJoiner(r)
}

func isLogCommand(text string) bool {
	text, found := strings.CutPrefix(text, "##")
	for _, command := range logCommands {
		if found && len(text) >= len(command) && strings.EqualFold(text[:len(command)], command) {
			return true
		}
	}
	return false
}

func spell(r rune) string {
	switch {
	case r < utf8.RuneSelf:
		return fmt.Sprintf(`\x%02x`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04x`, r)
	default:
		return fmt.Sprintf(`\U%08x`, r)
	}
}

var lineBreaks = strings.NewReplacer("\n", `\n`, "\t", `\t`)

// Inline is Clean for text that must stay on one line.
func Inline(text string) string { return lineBreaks.Replace(Clean(text)) }

// WriteJSON writes a value as one line that is as safe to print as Clean text
// is. It uses JSON's own escapes, so the value is unchanged.
func WriteJSON(w io.Writer, value any) error {
	data, err := printableJSON(value)
	if err != nil {
		return err
	}
	_, err = w.Write(append(data, '\n'))
	return err
}

func printableJSON(value any) ([]byte, error) {
	data, err := wire.Marshal(value)
	if err != nil || !bytes.ContainsFunc(data, func(r rune) bool { return r == '#' || isHidden(r) }) {
		return data, err
	}
	text := string(data)
	data = data[:0]
	for i, r := range text {
		if !isHidden(r) && !isLogCommand(text[i:]) {
			data = utf8.AppendRune(data, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			data = fmt.Appendf(data, `\u%04x`, unit)
		}
	}
	return data, nil
}

// ShellWord quotes a word for a command that the reader may paste.
func ShellWord(word string) string {
	word = Inline(word)
	if safe, _ := regexp.MatchString(`^[\w./:@+,=-]+$`, word); safe {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
