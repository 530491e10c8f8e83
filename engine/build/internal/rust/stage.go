package rust

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
	guestsdk "github.com/wasmeval/wasmeval/guest-sdk"
)

const lockFile = "Cargo.lock"

// stage is a copy of the project, with this binary's SDK inside it.
//
// Every project is built in the same folder. Cargo tells crates apart by name
// and judges them fresh by file times, so two projects built in place with one
// target folder could be given each other's module.
type stage struct {
	dir   string
	files guestsdk.Files
	// savedLock keeps the versions that cargo chose for a project with no lock file.
	savedLock string
}

func newStage(project guest.Project, workshop string) (*stage, error) {
	s := &stage{dir: filepath.Join(workshop, "project"), files: guestsdk.Files{}}
	for _, name := range project.Files {
		content, err := os.ReadFile(filepath.Join(project.Root, name))
		if err != nil {
			return nil, err
		}
		s.files[name] = content
	}
	sdk := guestsdk.Rust()
	if bytes.Contains(s.files["Cargo.toml"], []byte(guestsdk.RustDir)) {
		// Only editors read this copy, so a read-only project does without it.
		_ = sdk.Mirror(project.Root, guestsdk.RustDir)
	}
	manifest := relocate(string(s.files["Cargo.toml"]), project.Root)
	s.files["Cargo.toml"] = []byte(manifest)
	for name, content := range sdk {
		s.files[path.Join(guestsdk.RustDir, name)] = content
	}
	if _, locked := s.files[lockFile]; !locked {
		s.savedLock = filepath.Join(workshop, fmt.Sprintf("%x.lock", sha256.Sum256(append([]byte(manifest), sdk["Cargo.toml"]...))))
		if lock, err := os.ReadFile(s.savedLock); err == nil {
			s.files[lockFile] = lock
		}
	}
	return s, s.files.Mirror(workshop, filepath.Base(s.dir))
}

func (s *stage) keepLock() error {
	lock, err := os.ReadFile(filepath.Join(s.dir, lockFile))
	if s.savedLock == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return os.WriteFile(s.savedLock, lock, 0o600)
}

type manifestPatterns struct{ sdk, outsidePath, workspace *regexp.Regexp }

var patterns = sync.OnceValue(func() manifestPatterns {
	return manifestPatterns{
		sdk:         regexp.MustCompile(`(?m)^[ \t]*wasmeval(\.\w+)?[ \t]*=.*$`),
		outsidePath: regexp.MustCompile(`\bpath[ \t]*=[ \t]*["'](\.\.[^"']*)["']`),
		workspace:   regexp.MustCompile(`(?m)^[ \t]*\[workspace[\].]`),
	}
})

// relocate edits a manifest so that it works on the stage.
func relocate(manifest, root string) string {
	find := patterns()
	manifest = find.sdk.ReplaceAllLiteralString(manifest, `wasmeval = { path = "`+guestsdk.RustDir+`" }`)
	manifest = find.outsidePath.ReplaceAllStringFunc(manifest, func(setting string) string {
		return "path = " + strconv.Quote(filepath.Join(root, find.outsidePath.FindStringSubmatch(setting)[1]))
	})
	if !find.workspace.MatchString(manifest) {
		manifest += "\n[workspace]\n"
	}
	return manifest
}
