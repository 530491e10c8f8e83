package report

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// style is an ANSI graphic rendition.
type style string

const (
	plain   style = ""
	bold    style = "1"
	dim     style = "2"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	magenta style = "35"
	cyan    style = "36"
)

// palette says whether to use colour.
type palette bool

func (p palette) in(s style, text string) string {
	if !p || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func runeColumns(r rune) int {
	if r < 0x300 {
		return 1
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	if unicode.In(r, unicode.Mn, unicode.Cf) {
		return 0
	}
	return 1
}

// columns is the width of unstyled text in a terminal.
func columns(text string) (n int) {
	for _, r := range text {
		n += runeColumns(r)
	}
	return n
}

// clip shortens unstyled text to a number of columns.
func clip(text string, most int) string {
	used, cut := 0, 0
	for i, r := range text {
		if used < most {
			cut = i
		}
		// Marks that take no room still take bytes.
		if used += runeColumns(r); used > most || i > 8*most {
			return text[:cut] + "…"
		}
	}
	return text
}

// Wrap breaks a line of unstyled text into lines of at most width columns, at a space where it can.
func Wrap(text string, width int) (lines []string) {
	start, space, used := 0, -1, 0
	for i, r := range text {
		if r == ' ' {
			space = i
		}
		if used += runeColumns(r); used <= width || i == start {
			continue
		}
		if space > start {
			lines, start = append(lines, text[start:space]), space+1
		} else {
			lines, start = append(lines, text[start:i]), i
		}
		_, size := utf8.DecodeRuneInString(text[i:])
		used = columns(text[start : i+size])
	}
	return append(lines, text[start:])
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }
