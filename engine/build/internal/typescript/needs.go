package typescript

import (
	"maps"
	"slices"

	"github.com/tdewolff/parse/v2/js"
)

var neededFor = map[string][]string{
	"judge": {"autoevals", "closedQA", "factuality", "summarizes", "rubric"},
	"sandbox": {
		"runCommand", "runShell", "readFile", "fileExists", "downloadFile", "uploadFile", "writeFiles",
		"uploadFiles", "uploadDirectory", "readSourceFiles", "file", "diff", "fileChanged", "fileDeleted", "notInDiff",
	},
}

// needs looks for the likes of t.sandbox and judge.rubric(). To miss
// one only delays the error; to see one that is not there would refuse a good run.
func (s *source) needs() []string {
	var needs []string
	for i, current := range s.tokens {
		member, after := s.at(i+2).text, s.at(i+3).text
		used := s.at(i+1).text == "." && slices.Contains(neededFor[current.text], member) && (after == "(" || after == ".") ||
			s.at(i-2).text == "t" && s.at(i-1).text == "." && neededFor[current.text] != nil
		if used && !slices.Contains(needs, current.text) {
			needs = append(needs, current.text)
		}
	}
	slices.Sort(needs)
	return needs
}

// declarations returns the tokens of each top-level function, class and variable.
func (s *source) declarations() map[string]*source {
	declared := map[string]*source{}
	current, depth := &source{}, 0
	for i, each := range s.tokens {
		switch each.kind {
		case js.OpenBraceToken, js.OpenParenToken, js.OpenBracketToken:
			depth++
		case js.CloseBraceToken, js.CloseParenToken, js.CloseBracketToken:
			depth--
		case js.FunctionToken, js.ClassToken, js.ConstToken, js.LetToken, js.VarToken:
			if name := s.at(i + 1); depth == 0 && js.IsIdentifier(name.kind) {
				current = &source{}
				declared[name.text] = current
			}
		case js.ExportToken:
			current = &source{}
		}
		current.tokens = append(current.tokens, each)
	}
	return declared
}

// needsOf lists what each source needs, itself or through helpers in other
// files. Only helpers that it names count, as one file often holds many.
func needsOf(sources map[string]*source, imports map[string][]string) map[string][]string {
	helpers, needs := map[string]map[string]*source{}, map[string][]string{}
	for name, script := range sources {
		helpers[name] = script.declarations()
	}
	for name, script := range sources {
		found, seen := map[string]bool{}, map[*source]bool{}
		var visit func(code *source, file string)
		visit = func(code *source, file string) {
			seen[code] = true
			for _, need := range code.needs() {
				found[need] = true
			}
			visible := append(slices.Clip(imports[file]), file)
			for i, each := range code.tokens {
				if code.at(i-1).text == "." || code.at(i+1).text == ":" || !js.IsIdentifier(each.kind) {
					continue
				}
				for _, other := range visible {
					if helper := helpers[other][each.text]; helper != nil && !seen[helper] {
						visit(helper, other)
					}
				}
			}
		}
		if visit(script, name); len(found) > 0 {
			needs[name] = slices.Sorted(maps.Keys(found))
		}
	}
	return needs
}
