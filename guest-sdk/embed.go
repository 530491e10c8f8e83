// Package guestsdk carries the Go and Rust SDKs inside the binary, so that a
// project needs no published package.
package guestsdk

import (
	"bytes"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Where a project keeps a copy of its SDK for editors, and what Go code imports it as.
const (
	GoDir    = ".wasmeval/sdk/go"
	RustDir  = ".wasmeval/sdk/rust"
	GoModule = "github.com/wasmeval/wasmeval/guest-sdk/go"
	// GoVersion is the oldest release that can build the Go SDK.
	GoVersion = "1.26.0"
)

//go:embed go rust/Cargo.toml rust/src
var sdks embed.FS

// Files holds contents by slash-separated path.
type Files map[string][]byte

// Go returns the Go SDK as a module of its own. In this repository it has no
// go.mod, because a folder with one cannot be embedded.
func Go() Files {
	files := Embedded(sdks, "go")
	files["go.mod"] = []byte("module " + GoModule + "\n\ngo " + GoVersion + "\n")
	return files
}

// Rust returns the Rust SDK's crate.
func Rust() Files { return Embedded(sdks, "rust") }

// Embedded returns the files under root, but for tests.
func Embedded(embedded embed.FS, root string) Files {
	files := Files{}
	// Reading what is embedded cannot fail.
	_ = fs.WalkDir(embedded, root, func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() && !strings.HasSuffix(path, "_test.go") {
			files[strings.TrimPrefix(path, root+"/")], _ = embedded.ReadFile(path)
		}
		return nil
	})
	return files
}

// Mirror makes the folder dir, inside parent, hold exactly these files. Those
// that are right already keep their times, by which compilers tell what changed.
// No link leads it out of dir's own tree.
func (f Files) Mirror(parent, dir string) error {
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(parent)
	if err != nil {
		return err
	}
	defer root.Close()
	for step := dir; step != "."; step = filepath.Dir(step) {
		if info, err := root.Lstat(step); err == nil && !info.IsDir() {
			return &fs.PathError{Op: "write", Path: filepath.Join(parent, step), Err: errors.New("not a plain folder")}
		}
	}
	if err := root.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	current, err := f.removeStale(root, dir)
	if err != nil {
		return err
	}
	for name, content := range f {
		if current[name] {
			continue
		}
		path := filepath.Join(dir, name)
		if err := errors.Join(root.MkdirAll(filepath.Dir(path), 0o755), root.WriteFile(path, content, 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// removeStale returns the names of the files that it kept.
func (f Files) removeStale(root *os.Root, dir string) (map[string]bool, error) {
	current := map[string]bool{}
	return current, fs.WalkDir(root.FS(), dir, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, dir+"/")
		content, wanted := f[name]
		switch {
		case err != nil || entry.IsDir() && !wanted:
			return err
		case entry.IsDir():
			if err := root.RemoveAll(path); err != nil {
				return err
			}
			return fs.SkipDir
		case wanted && entry.Type().IsRegular():
			found, err := root.ReadFile(path)
			if current[name] = bytes.Equal(found, content); err != nil || current[name] {
				return err
			}
		}
		return root.Remove(path)
	})
}
