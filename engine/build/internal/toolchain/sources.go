package toolchain

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
)

// ProjectFile returns the project's name for a file under root, which is the project or a copy of it.
func ProjectFile(project guest.Project, root, file string) (name string, found bool) {
	relative, err := filepath.Rel(root, file)
	name = filepath.ToSlash(relative)
	return name, err == nil && project.Files.Has(name)
}

// AddRef notes a string literal, if it could be a path in the project.
func AddRef(compiled *guest.Compiled, ref guest.Ref) {
	const longestPath = 1024
	if ref.Certain || filepath.IsLocal(ref.Path) && len(ref.Path) <= longestPath && !strings.Contains(ref.Path, "\n") {
		ref.Path = path.Clean(ref.Path)
		compiled.Refs = append(compiled.Refs, ref)
	}
}

// AddNeed notes that the evals of a source file use the sandbox or a judge.
func AddNeed(compiled *guest.Compiled, source, need string) {
	if !slices.Contains(compiled.Needs[source], need) {
		compiled.Needs[source] = append(compiled.Needs[source], need)
	}
}
