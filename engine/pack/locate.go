package pack

import (
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/go-sourcemap/sourcemap"

	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const (
	// Parsed, a source map is many times its size.
	maxSourceMapBytes = 16 << 20
	maxRememberedLocs = 4096
	maxLocBytes       = 256
)

var position = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([^\s():]+):(\d+):(\d+)`) })

type sourceMaps struct {
	load       sync.Once
	consumers  map[string]*sourcemap.Consumer
	remembered sync.Map
	count      atomic.Int64
}

// Locate rewrites each file:line:column in a location or a stack trace as
// path:line in the pack's sources. What no source map covers stays as it is.
func (p *Pack) Locate(text string) string {
	if len(p.Manifest.SourceMaps) == 0 {
		return text
	}
	if located, known := p.maps.remembered.Load(text); known {
		return located.(string)
	}
	p.maps.load.Do(p.loadSourceMaps)
	located := position().ReplaceAllStringFunc(text, p.maps.locate)
	if len(text) <= maxLocBytes && p.maps.count.Add(1) <= maxRememberedLocs {
		p.maps.remembered.Store(text, located)
	}
	return located
}

// A map that cannot be read costs only precision, so it is passed over.
func (p *Pack) loadSourceMaps() {
	p.maps.consumers = map[string]*sourcemap.Consumer{}
	var total int64
	for _, asset := range p.Manifest.SourceMaps {
		size, _ := p.Size(asset)
		total += size
	}
	if total > maxSourceMapBytes {
		return
	}
	for name, asset := range p.Manifest.SourceMaps {
		if file, err := p.Open(asset); err == nil {
			p.maps.consumers[name] = parseSourceMap(file.Data)
		}
	}
}

// The library trusts a map's indexes, and a pack's map may be hostile. It is given
// only the fields that locations need: roots, names and sections can make it quadratic.
func parseSourceMap(data []byte) (consumer *sourcemap.Consumer) {
	defer func() { _ = recover() }()
	var needed struct {
		Sources  []string `json:"sources"`
		Mappings string   `json:"mappings"`
	}
	if wire.Unmarshal(data, &needed) != nil {
		return nil
	}
	data, _ = wire.Marshal(needed)
	consumer, _ = sourcemap.Parse("", data)
	return consumer
}

func (m *sourceMaps) locate(generated string) (located string) {
	located = generated
	defer func() { _ = recover() }()
	parts := position().FindStringSubmatch(generated)
	consumer := m.consumers[parts[1]]
	if consumer == nil {
		return generated
	}
	line, _ := strconv.Atoi(parts[2])
	column, _ := strconv.Atoi(parts[3])
	if source, _, line, _, found := consumer.Source(line, max(column-1, 0)); found && len(source) <= maxLocBytes {
		return source + ":" + strconv.Itoa(line)
	}
	return generated
}
