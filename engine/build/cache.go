package build

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
	"github.com/wasmeval/wasmeval/engine/internal/cachefile"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const (
	// File times come from a coarser clock than ours.
	clockSlack = 20 * time.Millisecond
	keptFor    = 14 * 24 * time.Hour
)

// cacheEntry is the latest build of one project with one set of options: a
// line of JSON that says what it was made from, and then the pack.
type cacheEntry struct {
	path string
	// circumstances covers this program, whose SDKs go into packs, and the project's file names.
	circumstances string
}

type provenance struct {
	Circumstances string            `json:"circumstances"`
	Inputs        map[string]string `json:"inputs"`
	Loaded        []string          `json:"loaded"`
	Digest        string            `json:"digest"`
}

func newCacheEntry(project guest.Project, overrides map[string]string) *cacheEntry {
	program, err := os.Executable()
	if err != nil || project.CacheDir == "" {
		return nil
	}
	info, err := os.Stat(program)
	if err != nil {
		return nil
	}
	name := fingerprint(project.Root, project.Only, project.Trusted, overrides)
	return &cacheEntry{
		path:          filepath.Join(project.CacheDir, "builds", name),
		circumstances: fingerprint(program, info.Size(), info.ModTime().UnixNano(), project.Files),
	}
}

func fingerprint(values ...any) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%#v", values)
	return hex.EncodeToString(hash.Sum(nil))
}

// load compares contents rather than times, which copies and archives do not keep honest.
func (e *cacheEntry) load() *product {
	if e == nil {
		return nil
	}
	stored, _ := os.ReadFile(e.path)
	line, data, _ := bytes.Cut(stored, []byte("\n"))
	var made provenance
	if wire.Unmarshal(line, &made) != nil || made.Circumstances != e.circumstances {
		return nil
	}
	for input, sum := range made.Inputs {
		if hashInput(input) != sum {
			return nil
		}
	}
	if built, err := pack.Open(data); err == nil && built.Digest() == made.Digest {
		return &product{pack: built, loaded: made.Loaded}
	}
	return nil
}

func (e *cacheEntry) save(built *product, started time.Time) {
	if e == nil {
		return
	}
	made := provenance{e.circumstances, map[string]string{}, built.loaded, built.pack.Digest()}
	for _, input := range built.inputs {
		if info, err := os.Stat(input); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
			return
		}
		made.Inputs[input] = hashInput(input)
		// An input that changed during the build may not be what was read.
		if info, err := os.Stat(input); err == nil && info.ModTime().After(started.Add(-clockSlack)) && time.Until(info.ModTime()) < clockSlack {
			return
		}
	}
	if line, err := wire.Marshal(made); err == nil {
		evict(filepath.Dir(e.path))
		cachefile.Keep(e.path, append(line, '\n'), built.pack.Bytes)
	}
}

func evict(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keptFor {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// hashInput covers a file's contents or a folder's names. It is "" for what cannot be read.
func hashInput(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		names, _ := file.Readdirnames(-1)
		slices.Sort(names)
		return fingerprint(names)
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}
