package scaffold

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestInitOverwritesNothing(t *testing.T) {
	dir := t.TempDir()
	config := filepath.Join(dir, "wasmeval.yaml")
	if err := os.WriteFile(config, []byte("agent: demo\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	project, err := Init(dir, "go")
	if err != nil {
		t.Fatal(err)
	}
	if after, _ := os.ReadFile(config); string(after) != "agent: demo\n" {
		t.Errorf("the config became %q", after)
	}
	created := []string{".gitignore", "data/names.csv", "evals/main.go", "go.mod"}
	if project.Fresh || !slices.Equal(project.Kept, []string{"wasmeval.yaml"}) || !slices.Equal(project.Created, created) {
		t.Errorf("got %+v", project)
	}
}

func TestInitFollowsNoLinkOutOfTheFolder(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	if err := os.Symlink(outside, filepath.Join(dir, "evals")); err != nil {
		t.Skip(err)
	}
	_, err := Init(dir, "ts")
	if written, _ := os.ReadDir(outside); err == nil || len(written) > 0 {
		t.Errorf("got %v, and wrote %v", err, written)
	}
}

func TestUnknownLanguageWritesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	_, err := Init(dir, "python")
	if _, missing := os.Stat(dir); err == nil || missing == nil {
		t.Errorf("got %v, and the folder: %v", err, missing)
	}
}
