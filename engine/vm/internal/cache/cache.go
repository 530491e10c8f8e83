// Package cache is a private, bounded folder of entries that can be made again.
// It never fails its caller: an entry that cannot be used is a miss.
package cache

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	mostBytes = 512 << 20
	mostIdle  = 30 * 24 * time.Hour
	// A draft this old was left by a process that died.
	mostDraftAge = time.Hour
	draftPrefix  = "draft-"
)

// Store is the folder. Each entry is a folder in it, which appears whole or not at all.
// A nil Store holds nothing.
type Store struct {
	dir string
}

// Open returns nil unless dir is, or can be made, a folder that only this user can write.
// Entries hold machine code, so one that others could have written is not safe to read.
func Open(dir string) *Store {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil
	}
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || !private(info) {
		return nil
	}
	return &Store{dir: dir}
}

// Key names an entry after its kind and everything that it depends on.
func Key(kind string, parts ...[]byte) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:", len(part))
		hash.Write(part)
	}
	return fmt.Sprintf("%s-%x", kind, hash.Sum(nil))
}

// Get passes the entry's folder to read, and deletes the entry if that fails.
func (s *Store) Get(key string, read func(dir string) error) bool {
	if s == nil {
		return false
	}
	dir := filepath.Join(s.dir, key)
	if _, err := os.Lstat(dir); err != nil {
		return false
	}
	if err := read(dir); err != nil {
		s.remove(dir)
		return false
	}
	_ = os.Chtimes(dir, time.Time{}, time.Now())
	return true
}

// Put has write fill an empty folder, which becomes the entry unless another process was first.
func (s *Store) Put(key string, write func(dir string) error) {
	if s == nil {
		return
	}
	draft, err := os.MkdirTemp(s.dir, draftPrefix)
	if err != nil {
		return
	}
	defer os.RemoveAll(draft)
	if write(draft) == nil {
		s.evict(mostBytes, time.Now())
		_ = os.Rename(draft, filepath.Join(s.dir, key))
	}
}

// remove moves an entry aside first, so that nobody finds half of it.
func (s *Store) remove(dir string) {
	aside := filepath.Join(s.dir, fmt.Sprintf("%s%d-%s", draftPrefix, time.Now().UnixNano(), filepath.Base(dir)))
	if os.Rename(dir, aside) != nil {
		aside = dir
	}
	_ = os.RemoveAll(aside)
}

// evict keeps the most recently used entries that fit in room.
func (s *Store) evict(room int64, now time.Time) {
	listed, _ := os.ReadDir(s.dir)
	var entries []fs.FileInfo
	for _, entry := range listed {
		if info, err := entry.Info(); err == nil {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, entry := range entries {
		dir, idle := filepath.Join(s.dir, entry.Name()), now.Sub(entry.ModTime())
		if strings.HasPrefix(entry.Name(), draftPrefix) {
			if idle > mostDraftAge {
				_ = os.RemoveAll(dir)
			}
			continue
		}
		files, err := Files(dir)
		for _, file := range files {
			room -= file.Size
		}
		if room < 0 || idle > mostIdle || err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.remove(dir)
		}
	}
}

// File is a file in an entry.
type File struct {
	Path string
	Size int64
}

// Files lists the files under a folder, in order of path.
func Files(dir string) ([]File, error) {
	var files []File
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			files = append(files, File{path, info.Size()})
		}
		return err
	})
	return files, err
}
