package guestsdk

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"
)

func TestMirrorChangesOnlyWhatDiffers(t *testing.T) {
	parent := t.TempDir()
	before := Files{"same": []byte("1"), "edited": []byte("1"), "stale": nil, "was-folder/a": nil, "was-file": nil}
	after := Files{"same": []byte("1"), "edited": []byte("2"), "was-folder": nil, "was-file/a": nil}
	same, past := filepath.Join(parent, "a", "b", "same"), time.Unix(1e9, 0)
	for _, err := range []error{before.Mirror(parent, "a/b"), os.Chtimes(same, past, past), after.Mirror(parent, "a/b")} {
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := filepath.Dir(same)
	if err := fstest.TestFS(os.DirFS(dir), "same", "edited", "was-folder", "was-file/a"); err != nil {
		t.Error(err)
	}
	entries, _ := os.ReadDir(dir)
	edited, _ := os.ReadFile(filepath.Join(dir, "edited"))
	if info, _ := os.Stat(same); len(entries) != len(after) || string(edited) != "2" || !info.ModTime().Equal(past) {
		t.Errorf("got %v, %q, %v", entries, edited, info.ModTime())
	}
}

// A cloned project may hold a link where the SDK's copy goes.
func TestMirrorDeletesNothingThroughALink(t *testing.T) {
	parent := t.TempDir()
	if err := (Files{"sdk/work.txt": nil}).Mirror(parent, "mine"); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("mine", filepath.Join(parent, ".wasmeval")); err != nil {
		t.Skip(err)
	}
	err := Files{"a": nil}.Mirror(parent, ".wasmeval/sdk")
	if _, lost := os.Stat(filepath.Join(parent, "mine", "sdk", "work.txt")); err == nil || lost != nil {
		t.Errorf("got %v, and the file: %v", err, lost)
	}
}
