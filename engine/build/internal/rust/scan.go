package rust

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
	"github.com/wasmeval/wasmeval/engine/build/internal/toolchain"
)

// scan finds the files that a source names, and whether it uses the sandbox or a judge.
func scan(compiled *guest.Compiled, name, source string) {
	var code []string
	follows := func(tokens ...string) bool {
		return slices.Equal(code[max(len(code)-len(tokens), 0):], tokens)
	}
	for line := 1; source != ""; {
		token := source[:tokenLength(source)]
		source = source[len(token):]
		if text, isString := stringValue(token); isString {
			certain := follows(".", "rows", "(", `""`, ",") || follows(".", "send_file", "(") || follows(".", "upload_dir", "(") ||
				follows("assets", ":", ":", "load", "(") || follows("assets", ":", ":", "read_dir", "(")
			toolchain.AddRef(compiled, guest.Ref{Path: text, From: name, Line: line, Certain: certain})
			code = append(code, `""`)
		} else if strings.TrimSpace(token) != "" && !strings.HasPrefix(token, "//") && !strings.HasPrefix(token, "/*") {
			code = append(code, token)
		}
		for _, need := range []string{"sandbox", "judge"} {
			if follows(".", need, "(", ")") {
				toolchain.AddNeed(compiled, name, need)
			}
		}
		line += strings.Count(token, "\n")
	}
}

// tokenPattern matches a token, or only the opening of a block comment or raw string.
var tokenPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^(?://[^\n]*|/\*|[bc]?r#*"|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.[^']*)'|\w+|\s+|.)`)
})

func tokenLength(source string) int {
	opening := tokenPattern().FindString(source)
	switch {
	case opening == "/*":
		return commentLength(source)
	case opening[0] != '"' && opening[0] != '/' && strings.HasSuffix(opening, `"`):
		_, after, _ := strings.Cut(source[len(opening):], `"`+strings.Repeat("#", strings.Count(opening, "#")))
		return len(source) - len(after)
	}
	return len(opening)
}

// commentLength allows for block comments, which nest.
func commentLength(source string) int {
	for i, depth := 2, 1; i+1 < len(source); i++ {
		switch source[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			if depth, i = depth-1, i+1; depth == 0 {
				return i + 1
			}
		}
	}
	return len(source)
}

func stringValue(token string) (string, bool) {
	quoted := strings.Trim(strings.TrimPrefix(token, "r"), "#")
	if len(quoted) < 2 || quoted[0] != '"' {
		return "", false
	}
	if text, err := strconv.Unquote(token); err == nil {
		return text, true
	}
	return quoted[1 : len(quoted)-1], true
}
