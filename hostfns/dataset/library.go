package dataset

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/wasmeval/wasmeval/hostfns/abandon"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// Source is a set of files, such as a pack's assets. Paths are relative and use "/".
type Source interface {
	// Paths lists every file, sorted.
	Paths() []string
	Size(path string) (int64, bool)
	Open(path string) (File, error)
}

// Library serves a Source to every attempt of a run, opening and parsing each
// file once. What it returns is shared and must not be changed. A nil Library is empty.
type Library struct {
	source Source
	paths  []string
	files  memo[string, File]
	parsed memo[reading, content]
	// parsing lets one file be parsed at a time, so that their working memory does not add up.
	parsing sync.Mutex
	// spent counts towards mostSpent.
	spent int
}

type reading struct{ path, format string }

// memo computes each key's value once, without holding up other keys.
type memo[K comparable, V any] struct{ entries sync.Map }

type memoEntry[V any] struct {
	value func() (V, error)
	ready atomic.Bool
}

func (m *memo[K, V]) get(ctx context.Context, key K, compute func() (V, error)) (V, error) {
	stored, found := m.entries.Load(key)
	if !found {
		stored, _ = m.entries.LoadOrStore(key, &memoEntry[V]{value: sync.OnceValues(compute)})
	}
	entry := stored.(*memoEntry[V])
	if entry.ready.Load() {
		return entry.value()
	}
	return abandon.On(ctx, func() (V, error) {
		defer entry.ready.Store(true)
		return entry.value()
	})
}

// NewLibrary returns a Library over source.
func NewLibrary(source Source) *Library { return &Library{source: source, paths: source.Paths()} }

// Clean turns a path as an eval writes it into the Source's form. The root is "".
func Clean(name string) string {
	if name = strings.TrimPrefix(path.Clean(name), "/"); name == "." {
		return ""
	}
	return name
}

// Size returns a file's size, and whether there is such a file.
func (l *Library) Size(name string) (int64, bool) {
	if l == nil {
		return 0, false
	}
	return l.source.Size(Clean(name))
}

// Under lists every file below a folder, at any depth, by full path.
func (l *Library) Under(folder string) []string {
	if l == nil {
		return nil
	}
	if folder = Clean(folder); folder == "" {
		return l.paths
	}
	from, _ := slices.BinarySearch(l.paths, folder+"/")
	to, _ := slices.BinarySearch(l.paths, folder+string('/'+1))
	return l.paths[from:to]
}

// Open returns a file as it was packed.
func (l *Library) Open(name string) (File, error) {
	name = Clean(name)
	if _, found := l.Size(name); !found {
		return File{}, l.Missing(name)
	}
	return l.files.get(context.Background(), name, func() (File, error) { return l.source.Open(name) })
}

// Missing is the error for a path that the pack lacks.
func (l *Library) Missing(name string) *fault.Error {
	missing := fault.New(fault.Guest, "the pack has no asset %.200q", name)
	if name = Clean(name); name == ".." || strings.HasPrefix(name, "../") {
		return missing.WithHint("a pack holds only files from inside its project: move it there")
	}
	return missing.WithHint("if the path is right, pack the file by listing it in pack.yaml: assets: [%.200q]", name)
}

// Rows returns a file's records. A format that the Source gives wins over the one asked for.
func (l *Library) Rows(ctx context.Context, name, format string) ([]Row, error) {
	parsed, err := l.parse(ctx, name, format)
	if err != nil {
		return nil, err
	}
	return parsed.list(name)
}

// Document returns a whole file as JSON.
func (l *Library) Document(ctx context.Context, name, format string) (wire.Raw, error) {
	parsed, err := l.parse(ctx, name, format)
	return parsed.document, err
}

func (l *Library) parse(ctx context.Context, name, format string) (content, error) {
	name = Clean(name)
	file, err := l.Open(name)
	if err != nil {
		return content{}, err
	}
	if file.Format == "" {
		if formats := []string{"json", "jsonl", "yaml", "csv", "tsv", "text"}; format != "" && !slices.Contains(formats, format) {
			return content{}, fault.New(fault.Usage, "there is no format called %.80q", format).WithHint("%s", fault.Suggest(format, formats))
		}
		file.Format = format
	}
	if file.Format == "" {
		file.Format = FormatOf(name)
	}
	return l.parsed.get(ctx, reading{name, file.Format}, func() (content, error) {
		l.parsing.Lock()
		defer l.parsing.Unlock()
		if l.spent += parsingCost(file); l.spent > mostSpent {
			return content{}, overspent(name)
		}
		parsed, err := parse(name, file)
		if l.spent += resultCost(file, parsed, err); l.spent > mostSpent {
			return content{}, overspent(name)
		}
		return parsed, err
	})
}
