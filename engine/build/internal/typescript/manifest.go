package typescript

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/wasmeval/wasmeval/hostfns/dataset"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const manifestName = "package.json"

// manifest is what resolving needs of a package.json. Packages fill these
// fields with all manner of things, so they have loose types.
type manifest struct {
	Main        any      `json:"main"`
	Module      any      `json:"module"`
	Browser     any      `json:"browser"`
	SideEffects any      `json:"sideEffects"`
	Exports     *targets `json:"exports"`
	Imports     *targets `json:"imports"`

	dir    string
	exists bool
}

// readConfig reads JSON that may have comments. A file that may not be read counts as missing.
func (f *files) readConfig(name string, target any) (exists bool, err error) {
	located, refusal := f.locate(name)
	if refusal != nil {
		return false, nil //nolint:nilerr // See above.
	}
	data, err := f.read(located)
	if err != nil {
		return false, err
	}
	if data, err = dataset.Text(name, data); err != nil || len(bytes.TrimSpace(data)) == 0 {
		return true, err
	}
	if data, err = hujson.Standardize(append(data, '\n')); err == nil {
		err = wire.Unmarshal(data, target)
	}
	if err != nil {
		return false, fmt.Errorf("%s: %w", name, err)
	}
	return true, nil
}

func (r *resolver) manifest(dir string) (*manifest, error) {
	if known, found := r.manifests.Load(dir); found {
		return known.(*manifest), nil
	}
	read := &manifest{dir: dir}
	var err error
	if read.exists, err = r.readConfig(path.Join(dir, manifestName), read); err != nil {
		return nil, err
	}
	r.manifests.Store(dir, read)
	return read, nil
}

// owner returns the nearest manifest, or an empty one.
func (r *resolver) owner(dir string) (*manifest, error) {
	for _, parent := range r.ancestors(dir) {
		if found, err := r.manifest(parent); err != nil || found.exists {
			return found, err
		}
	}
	return &manifest{}, nil
}

func (m *manifest) entries() []string {
	var entries []string
	for _, field := range []any{m.Browser, m.Module, m.Main} {
		if entry, isText := field.(string); isText {
			entries = append(entries, entry)
		}
	}
	return entries
}

func (m *manifest) replacement(key string) (replacement string, replaced bool) {
	table, _ := m.Browser.(map[string]any)
	if table[key] == false {
		return emptyModule, true
	}
	replacement, replaced = table[key].(string)
	return replacement, replaced
}

// targets is a value in "exports" or "imports": a path, or a list or an object
// of targets. The order of an object's keys matters.
type targets struct {
	path     string
	keys     []string
	children []targets
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (t *targets) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	opening, err := decoder.ReadToken()
	kind := opening.Kind()
	if kind == '"' {
		t.path = opening.String()
	}
	if err != nil || kind != '{' && kind != '[' {
		return err
	}
	for next := decoder.PeekKind(); next != '}' && next != ']'; next = decoder.PeekKind() {
		key, child := "default", targets{}
		if kind == '{' {
			err = json.UnmarshalDecode(decoder, &key)
		}
		if err := errors.Join(err, child.UnmarshalJSONFrom(decoder)); err != nil {
			return err
		}
		t.keys, t.children = append(t.keys, key), append(t.children, child)
	}
	_, err = decoder.ReadToken()
	return err
}

// lookUp returns the target of a subpath, or "".
func (t *targets) lookUp(subpath string, conditions []string) string {
	if len(t.keys) == 0 || !strings.HasPrefix(t.keys[0], ".") && !strings.HasPrefix(t.keys[0], "#") {
		if subpath != "." {
			return ""
		}
		return t.choose(conditions)
	}
	key, filler, found := bestPattern(t.keys, subpath)
	if !found {
		return ""
	}
	return strings.ReplaceAll(t.children[slices.Index(t.keys, key)].choose(conditions), "*", filler)
}

func (t *targets) choose(conditions []string) string {
	for i, key := range t.keys {
		if slices.Contains(conditions, key) {
			if target := t.children[i].choose(conditions); target != "" {
				return target
			}
		}
	}
	return t.path
}

// bestPattern returns the pattern that equals the text or else, of those with
// a "*" that match it, the most specific, with what the "*" stands for.
func bestPattern(patterns []string, text string) (best, filler string, found bool) {
	if slices.Contains(patterns, text) {
		return text, "", true
	}
	longest := -1
	for _, pattern := range patterns {
		prefix, suffix, wild := strings.Cut(pattern, "*")
		rest, hasPrefix := strings.CutPrefix(text, prefix)
		middle, hasSuffix := strings.CutSuffix(rest, suffix)
		if wild && hasPrefix && hasSuffix && (len(prefix) > longest || len(prefix) == longest && len(pattern) > len(best)) {
			best, filler, longest = pattern, middle, len(prefix)
		}
	}
	return best, filler, longest >= 0
}
