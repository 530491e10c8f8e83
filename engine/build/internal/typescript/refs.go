package typescript

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2/js"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
)

const longestPath = 1024

var (
	// These read the file that their first argument names, from the project's root.
	fileReaders = []string{"loadJson", "loadJsonl", "loadYaml", "loadCsv", "loadTsv", "loadText", "defineDataset", "sendFile"}
	// The arguments of these make up a path, which may be a folder's.
	pathTakers = []string{"join", "resolve", "URL", "readdir", "readdirSync", "uploadDirectory"}
	// The strings given to these, as to the sandbox's methods, are not paths in the project.
	textTakers = []string{"send", "includes", "excludes", "equals", "similarity", "messageIncludes", "calledTool", "notCalledTool", "log"}
)

// call is an open bracket: the function that it calls, if any, and the path that its literal arguments spell.
type call struct {
	callee string
	opened int
	path   string
	line   int
	// computed is set once an argument that is not a literal has followed one that is.
	computed bool
	// foreign is set if its strings are text, or paths in the sandbox.
	foreign bool
}

type refFinder struct {
	*source
	files guest.Files
	found []guest.Ref
	// declared holds the source's own functions, which may take other paths than their namesakes.
	declared map[string]bool
	// catches is set if the source might catch the error for a file that is missing.
	catches bool
}

// refs lists the files and folders that the source's string literals name.
func (s *source) refs(files guest.Files) []guest.Ref {
	f := &refFinder{source: s, files: files, declared: map[string]bool{}}
	for i, current := range s.tokens {
		f.catches = f.catches || current.kind == js.CatchToken
		if current.kind == js.FunctionToken || current.kind == js.ConstToken {
			f.declared[s.at(i+1).text] = true
		}
	}
	calls := []call{{}}
	for i, current := range s.tokens {
		inner := &calls[len(calls)-1]
		switch current.kind {
		case js.OpenParenToken, js.OpenBracketToken, js.OpenBraceToken:
			callee := s.calleeOf(i)
			foreign := current.kind != js.OpenParenToken && inner.foreign || slices.Contains(textTakers, callee) ||
				s.at(i-3).text == "sandbox" && callee != "uploadDirectory"
			calls = append(calls, call{callee: callee, opened: i, foreign: foreign})
		case js.CloseParenToken, js.CloseBracketToken, js.CloseBraceToken:
			if len(calls) > 1 {
				f.addSpelt(*inner)
				calls = calls[:len(calls)-1]
			}
		case js.StringToken, js.TemplateToken, js.TemplateStartToken:
			if before := s.at(i - 1).kind; before != js.FromToken && before != js.ImportToken && !inner.foreign && len(current.text) < longestPath {
				f.addLiteral(i, inner)
			}
		case js.CommaToken:
		default:
			inner.computed = inner.path != ""
		}
	}
	return f.found
}

// calleeOf returns the name before a parenthesis, passing over type arguments.
func (s *source) calleeOf(open int) string {
	if s.at(open).kind != js.OpenParenToken {
		return ""
	}
	at := open - 1
	for depth, limit := 0, max(open-longestPath, 0); at > limit; at-- {
		if text := s.at(at).text; strings.Trim(text, ">") == "" {
			depth += len(text)
		} else if depth == 0 {
			break
		} else if text == "<" {
			depth--
		}
	}
	return s.at(at).text
}

func (t token) literal() string {
	inner := t.text[1 : len(t.text)-1]
	if t.kind == js.TemplateStartToken {
		inner = strings.TrimSuffix(inner, "$")
	}
	if unescaped, err := strconv.Unquote(`"` + strings.ReplaceAll(inner, `\'`, "'") + `"`); err == nil {
		return unescaped
	}
	return inner
}

func (f *refFinder) addLiteral(index int, inner *call) {
	current, next := f.at(index), f.at(index+1).text
	text := current.literal()
	isPrefix := current.kind == js.TemplateStartToken || next == "+"
	if isPrefix {
		// Any file in the folder may be meant.
		text, _ = path.Split(text)
	}
	if text == "" {
		return
	}
	isFirst := index == inner.opened+1
	isWhole := isFirst && !isPrefix && (next == ")" || next == ",")
	switch {
	case isWhole && slices.Contains(fileReaders, inner.callee) && !f.declared[inner.callee]:
		f.add(fromDir(".", text), current.line, !f.catches)
	case isWhole && inner.callee == "uploadDirectory":
		name := fromDir(path.Dir(f.name), text)
		f.add(name, current.line, !f.catches || f.isFolder(name))
	case slices.Contains(pathTakers, inner.callee) && !inner.computed && (isFirst || inner.callee != "uploadDirectory"):
		inner.path, inner.line, inner.computed = path.Join(inner.path, text), current.line, isPrefix
	default:
		f.addExisting(text, current.line, strings.Contains(text, "/"))
		if name := fromDir(".", text); strings.HasPrefix(inner.callee, "read") && isWhole {
			f.add(name, current.line, false)
		}
	}
}

func (f *refFinder) addSpelt(closed call) {
	if closed.path != "" {
		f.addExisting(closed.path, closed.line, true)
	}
}

func fromDir(dir, name string) string {
	if path.IsAbs(name) {
		dir = "."
	}
	return path.Join(dir, name)
}

func (f *refFinder) add(name string, line int, certain bool) {
	f.found = append(f.found, guest.Ref{Path: name, From: f.name, Line: line, Certain: certain})
}

// addExisting tries a path from the project's root and from the source's folder.
func (f *refFinder) addExisting(text string, line int, mayBeFolder bool) {
	for _, name := range slices.Compact([]string{fromDir(".", text), fromDir(path.Dir(f.name), text)}) {
		if f.files.Has(name) {
			f.add(name, line, false)
		} else if mayBeFolder && strings.Trim(text, "./") != "" && f.isFolder(name) {
			f.add(name, line, true)
		}
	}
}

func (f *refFinder) isFolder(name string) bool {
	return name != "." && len(f.files.Under(name)) > 0
}
