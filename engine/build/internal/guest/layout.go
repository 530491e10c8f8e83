package guest

import (
	"slices"
	"strings"
)

// The folders that mean something in every project.
const (
	EvalsDir = "evals"
	// WorkspaceDir is what a sandbox starts with.
	WorkspaceDir = "workspace"
)

// CutEvalSuffix returns the name of a TypeScript eval file without .eval.ts or .eval.tsx.
func CutEvalSuffix(name string) (stem string, isEval bool) {
	return strings.CutSuffix(strings.TrimSuffix(name, "x"), ".eval.ts")
}

// IsEvalFile reports whether a name is that of a TypeScript eval file.
func IsEvalFile(name string) bool {
	_, isEval := CutEvalSuffix(name)
	return isEval
}

// Files is a sorted list of paths.
type Files []string

// Has reports whether a file is listed.
func (f Files) Has(name string) bool {
	_, found := slices.BinarySearch(f, name)
	return found
}

// Under returns the files in a folder, at any depth.
func (f Files) Under(dir string) Files {
	if dir == "." || dir == "" {
		return f
	}
	from, _ := slices.BinarySearch(f, dir+"/")
	to, _ := slices.BinarySearch(f, dir+string('/'+1))
	return f[from:to]
}
