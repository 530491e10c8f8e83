package golang

import (
	"errors"
	"go/version"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"

	guestsdk "github.com/wasmeval/wasmeval/guest-sdk"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const sdkReplacement = "./" + guestsdk.GoDir

// module is the Go module that a project is built in.
type module struct {
	dir  string
	file *modfile.File
	// onDisk is false for the module made up for a project that has none.
	onDisk bool
	// prefix precedes the project's own paths in the binary.
	prefix string
}

func findModule(root string) (*module, error) {
	for dir := root; ; dir = filepath.Dir(dir) {
		name := filepath.Join(dir, "go.mod")
		content, err := os.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
			continue
		}
		// Inside wasmeval's own module, the SDK would be there twice.
		if errors.Is(err, fs.ErrNotExist) || modfile.ModulePath(content) == path.Dir(path.Dir(guestsdk.GoModule)) {
			file, err := modfile.Parse("go.mod", []byte("module evals\n"), nil)
			return &module{dir: root, file: file, prefix: "evals/"}, err
		}
		if err != nil {
			return nil, err
		}
		file, err := modfile.Parse(name, content, nil)
		if err != nil {
			return nil, fault.From(err, fault.Usage)
		}
		relative, err := filepath.Rel(dir, root)
		prefix := path.Join(modfile.ModulePath(content), filepath.ToSlash(relative)) + "/"
		return &module{dir: dir, file: file, onDisk: true, prefix: prefix}, err
	}
}

// writeOverlay returns a file for -overlay that shows the Go tool this binary's
// SDK inside the module, and a go.mod that uses it. The binary records the path
// of a replacement, so one into the cache would differ between machines.
func (m *module) writeOverlay(workshop string) (string, error) {
	files, sdk := guestsdk.Files{}, guestsdk.Go()
	if slices.ContainsFunc(m.file.Replace, func(r *modfile.Replace) bool { return r.New.Path == sdkReplacement }) {
		// Only editors read this copy, so a read-only project does without it.
		_ = sdk.Mirror(m.dir, guestsdk.GoDir)
	}
	for name, content := range sdk {
		files[path.Join(guestsdk.GoDir, name)] = content
	}
	var err error
	if files["go.mod"], err = m.withSDK(); err != nil {
		return "", err
	}
	replace := map[string]string{}
	for name := range files {
		replace[filepath.Join(m.dir, name)] = filepath.Join(workshop, "overlay", name)
	}
	const index = "overlay.json"
	if files[index], err = wire.Marshal(map[string]any{"Replace": replace}); err != nil {
		return "", err
	}
	return filepath.Join(workshop, "overlay", index), files.Mirror(workshop, "overlay")
}

func (m *module) withSDK() ([]byte, error) {
	if m.file.Go == nil || version.Compare("go"+m.file.Go.Version, "go"+guestsdk.GoVersion) < 0 {
		m.file.DropToolchainStmt()
		if err := m.file.AddGoStmt(guestsdk.GoVersion); err != nil {
			return nil, err
		}
	}
	err := errors.Join(m.file.AddRequire(guestsdk.GoModule, "v0.0.0"), m.file.AddReplace(guestsdk.GoModule, "", sdkReplacement, ""))
	m.file.Cleanup()
	return modfile.Format(m.file.Syntax), err
}
