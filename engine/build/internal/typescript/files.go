package typescript

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
)

// files is all that a build sees of the disk. esbuild is given no folder to
// resolve in, so every read passes through here. Names are relative to the
// project and use slashes.
type files struct {
	project guest.Project
	root    *os.Root

	mutex sync.Mutex
	seen  map[string]bool
}

func openFiles(project guest.Project) (*files, error) {
	root, err := os.OpenRoot(project.Root)
	if err != nil {
		return nil, err
	}
	return &files{project: project, root: root, seen: map[string]bool{}}, nil
}

func (f *files) close() { f.root.Close() }

func (f *files) absolute(name string) string {
	return filepath.Join(f.project.Root, filepath.FromSlash(name))
}

func (f *files) inputs() []string { return slices.Sorted(maps.Keys(f.seen)) }

func (f *files) note(name string) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.seen[f.absolute(name)] = true
}

func isDependency(name string) bool { return strings.Contains("/"+name, "/node_modules/") }

func isOutside(name string) bool { return name == ".." || strings.HasPrefix(name, "../") }

// stat follows links, but out of the project only if that is trusted.
func (f *files) stat(name string) (fs.FileInfo, error) {
	if f.project.Trusted {
		return os.Stat(f.absolute(name))
	}
	return f.root.Stat(filepath.FromSlash(name))
}

func (f *files) isDir(name string) bool {
	info, err := f.stat(name)
	return err == nil && info.IsDir()
}

var errNotFound = errors.New("no such file")

// locate returns a file's name with its links resolved, errNotFound, or the
// reason why the file may not be bundled.
func (f *files) locate(name string) (string, error) {
	if f.project.Files.Has(name) {
		return name, nil
	}
	if isOutside(name) && (!f.project.Trusted || !isDependency(name)) {
		return "", fmt.Errorf("%s is outside the project", name)
	}
	if info, err := f.stat(name); err != nil || !info.Mode().IsRegular() {
		return "", errNotFound
	}
	target, err := filepath.EvalSymlinks(f.absolute(name))
	if err != nil {
		return "", err
	}
	if target, err = filepath.Rel(f.project.Root, target); err != nil {
		return "", err
	}
	target = filepath.ToSlash(target)
	if !f.project.Files.Has(target) && !isDependency(target) {
		return "", fmt.Errorf("%s is not one of the project's files: secrets, ignored files and what lies outside are never bundled", name)
	}
	// The build is stale if the link comes to lead elsewhere.
	f.note(name)
	return target, nil
}

// read takes a name that locate returned.
func (f *files) read(name string) ([]byte, error) {
	const mostBytes = 64 << 20
	if info, err := f.stat(name); err == nil && info.Size() > mostBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB, the most that can be imported", name, mostBytes>>20)
	}
	f.note(name)
	if f.project.Trusted {
		return os.ReadFile(f.absolute(name))
	}
	return f.root.ReadFile(filepath.FromSlash(name))
}
