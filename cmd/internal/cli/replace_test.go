package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFailedWriteLeavesOnlyTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "pack.wasm")
	writing := func(text string, failure error) func(io.Writer) error {
		return func(file io.Writer) error {
			_, err := io.WriteString(file, text)
			return errors.Join(err, failure)
		}
	}
	if err := replaceFile(path, writing("old", nil)); err != nil {
		t.Fatal(err)
	}
	if err := replaceFile(path, writing("half", io.ErrShortWrite)); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v", err)
	}
	kept, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(dir); string(kept) != "old" || len(entries) != 1 {
		t.Errorf("the file holds %q, and its folder %v", kept, entries)
	}
	if err := replaceFile(dir, writing("new", nil)); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("over a folder: got %v", err)
	}
}
