package build

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const (
	evalsDir        = "evals"
	maxProjectFiles = 200_000
)

var (
	rootMarkers = []string{metadataFile, "wasmeval.yaml", "niceeval.config.ts", "package.json", "go.mod", "Cargo.toml"}
	skippedDirs = []string{"node_modules", ".wasmeval", ".niceeval", ".next", ".venv", "__pycache__"}
	// A folder that holds one of these is build output or a run.
	outputMarkers = []string{"CACHEDIR.TAG", "journal.jsonl.zst"}
)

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
	for dir := fileDir; ; dir = filepath.Dir(dir) {
		parent := filepath.Dir(dir)
		if holdsAny(dir, rootMarkers) && (dir == fileDir || filepath.Base(fileDir) == "src") {
			return dir
		}
		if holdsAny(dir, []string{".git"}) || parent == home || parent == filepath.Dir(parent) {
			return fileDir
		}
		if filepath.Base(dir) == evalsDir && (dir == fileDir || parent == workDir || holdsAny(parent, rootMarkers)) {
			return parent
		}
		if holdsAny(dir, rootMarkers) {
			return dir
		}
	}
}

func holdsAny(dir string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}

// Files lists what a build may read in a project: regular files, and links to
// them, that are neither secrets, dependencies nor output.
func Files(root string) ([]string, error) {
	var files []string
	var walk func(dir string) error
	walk = func(dir string) error {
		entries, err := os.ReadDir(filepath.Join(root, dir))
		if dir != "" && (os.IsPermission(err) || slices.ContainsFunc(entries, marksOutput)) {
			return nil
		}
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			switch {
			case isSecret(entry.Name()) || slices.Contains(skippedDirs, entry.Name()):
			case entry.IsDir():
				if err := walk(name); err != nil {
					return err
				}
			case entry.Type().IsRegular() || entry.Type()&fs.ModeSymlink != 0 && linksWithin(root, name):
				if files = append(files, name); len(files) > maxProjectFiles {
					return fault.New(fault.Usage, "%s holds more than %d files", root, maxProjectFiles).
						WithHint("keep the evals in a folder of their own, and name that")
				}
			}
		}
		return err
	}
	err := walk("")
	slices.Sort(files)
	return files, err
}

func marksOutput(entry fs.DirEntry) bool { return slices.Contains(outputMarkers, entry.Name()) }

func linksWithin(root, name string) bool {
	target, err := filepath.EvalSymlinks(filepath.Join(root, name))
	if err != nil {
		return false
	}
	inside, err := filepath.Rel(root, target)
	if err != nil || !filepath.IsLocal(inside) || hasSecretPart(filepath.ToSlash(inside)) || strings.HasPrefix(inside, ".wasmeval") {
		return false
	}
	info, err := os.Stat(target)
	return err == nil && info.Mode().IsRegular()
}
