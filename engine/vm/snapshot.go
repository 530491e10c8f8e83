package vm

import (
	"bytes"
	"encoding/gob"
	"errors"

	"github.com/wasmeval/wasmeval/engine/vm/internal/cache"
	"github.com/wasmeval/wasmeval/engine/vm/internal/memory"
)

// snapshot is all the state of an instance between calls.
type snapshot struct {
	// Globals is nil before initialisation, when they are as the module declares.
	Globals []uint64
	Elapsed uint64
	Vars    map[string][]byte
	Listing []byte
	memory  *memory.Template
}

// span is a range of memory.
type span struct{ Start, End int }

// usedSpans leaves out the pages that are all zero, which are most of a new heap.
func usedSpans(contents []byte) []span {
	const page, longest = 4 << 10, 1 << 20
	var zeros [page]byte
	var spans []span
	for start := 0; start < len(contents); start += page {
		if bytes.Equal(contents[start:start+page], zeros[:]) {
			continue
		}
		if last := len(spans) - 1; last >= 0 && spans[last].End == start && start-spans[last].Start < longest {
			spans[last].End += page
		} else {
			spans = append(spans, span{start, start + page})
		}
	}
	return spans
}

func (in *instance) capture() *snapshot {
	contents := in.memory.bytes
	captured := &snapshot{Elapsed: in.wasi.Elapsed, Listing: in.output, memory: memory.NewTemplate(len(contents))}
	for _, used := range usedSpans(contents) {
		copy(captured.memory.Bytes[used.Start:], contents[used.Start:used.End])
	}
	for _, global := range in.globals {
		captured.Globals = append(captured.Globals, global.Get())
	}
	if in.kernel != nil {
		captured.Vars = in.kernel.vars
	}
	return captured
}

// storedGuest is the first frame of a cache entry. A frame for each span follows.
type storedGuest struct {
	Description description
	Snapshot    *snapshot
	MemorySize  int
	Spans       []span
}

func (l *loader) save(key string, g guest) {
	l.store.Put(key, func(dir string) error {
		contents := g.snapshot.memory.Bytes
		stored := storedGuest{g.program.description, g.snapshot, len(contents), usedSpans(contents)}
		var header bytes.Buffer
		if err := gob.NewEncoder(&header).Encode(stored); err != nil {
			return err
		}
		frames := [][]byte{header.Bytes()}
		for _, used := range stored.Spans {
			frames = append(frames, contents[used.Start:used.End])
		}
		return cache.WriteFrames(dir, key, frames...)
	})
}

// restore reads a guest's memory and its machine code side by side.
func (l *loader) restore(key string) (guest, bool) {
	var g guest
	found := l.store.Get(key, func(dir string) error {
		frames, err := cache.OpenFrames(dir, key)
		if err != nil {
			return err
		}
		defer frames.Close()
		header, err := frames.Next()
		if err != nil {
			return err
		}
		var stored storedGuest
		if err := gob.NewDecoder(bytes.NewReader(header)).Decode(&stored); err != nil {
			return err
		}
		filled := make(chan error)
		go func() { filled <- stored.readMemory(frames) }()
		g.program = l.openCompiled(stored.Description)
		err, g.snapshot = <-filled, stored.Snapshot
		if g.program == nil {
			return errors.New("the machine code is gone")
		}
		return err
	})
	if !found {
		g.close()
		return guest{}, false
	}
	return g, true
}

func (s storedGuest) readMemory(frames *cache.Frames) error {
	s.Snapshot.memory = memory.NewTemplate(s.MemorySize)
	for _, used := range s.Spans {
		if err := frames.Fill(s.Snapshot.memory.Bytes[used.Start:used.End]); err != nil {
			return err
		}
	}
	return nil
}
