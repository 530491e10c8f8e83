package build

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
	"github.com/wasmeval/wasmeval/engine/pack"
)

func TestNeedsOfHelperFiles(t *testing.T) {
	for followed, want := range map[bool]string{false: "[judge sandbox] [judge]", true: "[sandbox] []"} {
		entries := []pack.Entry{{Loc: "a.go:3"}, {Loc: "b.go:9"}}
		addNeeds(entries, &guest.Compiled{NeedsFollowHelpers: followed, Needs: map[string][]string{"a.go": {"sandbox"}, "helpers.go": {"judge"}}})
		if got := fmt.Sprint(entries[0].Needs, entries[1].Needs); got != want {
			t.Errorf("with NeedsFollowHelpers %v: got %s, want %s", followed, got, want)
		}
	}
}

func TestOneEvalFileFindsItsProjectAndClimbsNoFurther(t *testing.T) {
	for _, test := range []struct{ file, marker, root string }{
		{"p/evals/a.eval.ts", "", "p"},
		{"p/evals/deep/a.eval.ts", "p/package.json", "p"},
		{"p/evals/theirs/a.eval.ts", "", "p/evals/theirs"},
		{"p/evals/theirs/a.eval.ts", "p/evals/theirs/pack.yaml", "p/evals/theirs"},
		{"p/evals/clone/sub/a.eval.ts", "p/evals/clone/.git", "p/evals/clone/sub"},
		{"p/src/agents/a.eval.ts", "p/package.json", "p"},
		{"p/downloads/a.eval.ts", "", "p/downloads"},
		{"p/src/lib.rs", "p/Cargo.toml", "p"},
	} {
		top, _ := filepath.EvalSymlinks(t.TempDir())
		for _, name := range []string{test.file, test.marker} {
			if path := filepath.Join(top, name); name != "" && (os.MkdirAll(filepath.Dir(path), 0o777) != nil || os.WriteFile(path, nil, 0o666) != nil) {
				t.Fatalf("cannot write %s", path)
			}
		}
		if root, _, err := Root(filepath.Join(top, test.file)); err != nil || root != filepath.Join(top, test.root) {
			t.Errorf("%+v: got %s, %v", test, root, err)
		}
	}
}

func TestNewFileInAnInputFolderEndsTheCachedBuild(t *testing.T) {
	built, err := pack.New([]byte("\x00asm\x01\x00\x00\x00"), pack.Manifest{Name: "evals"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	folder, entry := t.TempDir(), newCacheEntry(guest.Project{CacheDir: t.TempDir()}, nil)
	entry.save(&product{pack: built, inputs: []string{folder}}, time.Now().Add(time.Hour))
	if entry.load() == nil {
		t.Fatal("the build was not kept")
	}
	if err := os.WriteFile(filepath.Join(folder, "added.go"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	if entry.load() != nil {
		t.Error("the build outlived a new file")
	}
}
