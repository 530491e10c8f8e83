package build

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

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
