package build

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
)

var rootMarkers = []string{metadataFile, "wasmeval.yaml", "niceeval.config.ts", "package.json", "go.mod", "Cargo.toml"}

// Root returns the project folder of a source and, if the source is one file, its path in that folder.
func Root(source string) (root, only string, err error) {
	if source, err = filepath.Abs(source); err != nil {
		return "", "", err
	}
	info, err := os.Stat(source)
	if err != nil {
		return "", "", err
	}
	if info.IsDir() {
		root, err = filepath.EvalSymlinks(source)
		return root, "", err
	}
	root = rootAbove(filepath.Dir(source))
	if only, err = filepath.Rel(root, source); err != nil {
		return "", "", err
	}
	root, err = filepath.EvalSymlinks(root)
	return root, filepath.ToSlash(only), err
}

// rootAbove is wary of climbing, since a pack may hold any file below its root.
func rootAbove(fileDir string) string {
	home, _ := os.UserHomeDir()
	workDir, _ := os.Getwd()
	tooHigh := func(dir string) bool { return dir == home || dir == filepath.Dir(dir) }
	for dir := fileDir; !tooHigh(dir); dir = filepath.Dir(dir) {
		switch parent := filepath.Dir(dir); {
		case holdsAny(dir, rootMarkers):
			return dir
		case holdsAny(dir, []string{".git"}) || tooHigh(parent):
			return fileDir
		case filepath.Base(dir) == guest.EvalsDir && (dir == fileDir || parent == workDir):
			return parent
		}
	}
	return fileDir
}

func holdsAny(dir string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}
