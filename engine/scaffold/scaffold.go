// Package scaffold writes new projects.
package scaffold

import (
	"embed"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine/config"
	guestsdk "github.com/wasmeval/wasmeval/guest-sdk"
	"github.com/wasmeval/wasmeval/guest-sdk/ts"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// The suffix keeps Go, cargo and git from acting on the templates.
const suffix = ".tmpl"

//go:embed all:templates
var templates embed.FS

// Languages lists what Init accepts.
func Languages() []string { return []string{"ts", "go", "rust"} }

// Project is what Init did. Files under .wasmeval, which only editors read, are not listed.
type Project struct {
	Created []string
	// Kept files were there already, and are unchanged.
	Kept []string
	// Fresh means that the folder held nothing else that a run could act on.
	Fresh bool
}

// Init writes a project that runs as it stands. It never overwrites a file.
func Init(dir, language string) (*Project, error) {
	if !slices.Contains(Languages(), language) {
		return nil, fault.New(fault.Usage, "there is no language called %q", language).WithHint("choose %s", strings.Join(Languages(), ", "))
	}
	project, err := write(dir, projectFiles(language))
	if err != nil {
		return nil, fault.New(fault.Usage, "making a project in %s: %w", dir, err)
	}
	return project, nil
}

func projectFiles(language string) guestsdk.Files {
	files := guestsdk.Files{".wasmeval/wasmeval.schema.json": config.Schema}
	add := func(dir string, more map[string][]byte) {
		for name, content := range more {
			files[path.Join(dir, strings.TrimSuffix(name, suffix))] = content
		}
	}
	add(".", guestsdk.Embedded(templates, "templates/all"))
	add(".", guestsdk.Embedded(templates, "templates/"+language))
	switch language {
	case "ts":
		add(".", ts.EditorFiles())
	case "go":
		add(guestsdk.GoDir, guestsdk.Go())
	case "rust":
		add(guestsdk.RustDir, guestsdk.Rust())
	}
	return files
}

func write(dir string, files guestsdk.Files) (*Project, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	before, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return nil, err
	}
	project := &Project{Fresh: len(slices.DeleteFunc(before, isInert)) == 0}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		switch err := create(root, name, files[name]); {
		case err != nil && !errors.Is(err, fs.ErrExist):
			return nil, err
		case strings.HasPrefix(name, ".wasmeval/"):
		case err != nil:
			project.Kept = append(project.Kept, name)
		default:
			project.Created = append(project.Created, name)
		}
	}
	return project, nil
}

// isInert accepts what a new repository holds.
func isInert(entry fs.DirEntry) bool {
	return slices.Contains([]string{".git", ".gitignore", ".DS_Store", "README.md", "LICENSE"}, entry.Name())
}

func create(root *os.Root, name string, content []byte) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		// Not wrapped: a file in a folder's place is no reason to call name kept.
		return errors.New(err.Error())
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		// Half a file would be kept by the next try.
		_ = root.Remove(name)
	}
	return err
}
