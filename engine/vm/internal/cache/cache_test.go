package cache

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestEvictionKeepsWhatWasUsedLast(t *testing.T) {
	store, now := Open(t.TempDir()), time.Now()
	for name, idle := range map[string]time.Duration{
		"new": time.Minute, "older": time.Hour, "oldest": 2 * time.Hour, "read": 3 * time.Hour,
		"forgotten": 2 * mostIdle, draftPrefix + "busy": time.Minute, draftPrefix + "dead": 2 * mostDraftAge,
	} {
		dir := filepath.Join(store.dir, name)
		if err := errors.Join(os.Mkdir(dir, 0o700), WriteFrames(dir, name, make([]byte, 1000)), os.Chtimes(dir, now, now.Add(-idle))); err != nil {
			t.Fatal(err)
		}
	}
	store.Get("read", func(string) error { return nil })
	for _, step := range []struct {
		room int64
		want []string
	}{
		{1 << 20, []string{draftPrefix + "busy", "new", "older", "oldest", "read"}},
		{3500, []string{draftPrefix + "busy", "new", "older", "read"}},
	} {
		store.evict(step.room, now)
		listed, err := os.ReadDir(store.dir)
		if err != nil || !slices.EqualFunc(listed, step.want, func(entry os.DirEntry, name string) bool { return entry.Name() == name }) {
			t.Errorf("in %d bytes: %v, %v; want %v", step.room, listed, err, step.want)
		}
	}
}

func TestFramesBelongToTheirKey(t *testing.T) {
	dir := t.TempDir()
	if err := WriteFrames(dir, "mine", []byte("data")); err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]error{"mine": nil, "other": ErrDamaged} {
		frames, err := OpenFrames(dir, key)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := frames.Next(); !errors.Is(err, want) {
			t.Errorf("as %s: %v, want %v", key, err, want)
		}
		frames.Close()
	}
}
