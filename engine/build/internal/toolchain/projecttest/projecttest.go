// Package projecttest makes projects for the compilers' tests.
package projecttest

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
	guestsdk "github.com/wasmeval/wasmeval/guest-sdk"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

// New writes files into a new folder.
func New(t testing.TB, texts map[string]string) guest.Project {
	t.Helper()
	parent, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	files := guestsdk.Files{}
	for name, text := range texts {
		files[name] = []byte(text)
	}
	if err := files.Mirror(parent, "my evals"); err != nil {
		t.Fatal(err)
	}
	return guest.Project{
		Root: filepath.Join(parent, "my evals"), Files: slices.Sorted(maps.Keys(files)),
		Trusted: true, CacheDir: testenv.Cache(t), Environ: os.Environ(),
	}
}
