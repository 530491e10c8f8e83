package pack

import (
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// Format is the version of the pack format that this build writes.
const Format = 1

const (
	maxManifestBytes = 64 << 20
	maxEntries       = 1_000_000
	maxAssets        = 100_000
	maxReporters     = 1_000
	maxSmallList     = 1_000
)

// Manifest says what is in a pack and what it asks for.
type Manifest struct {
	Format      int    `json:"format"`
	Name        string `json:"name"`
	Version     string `json:"version,omitempty"`
	Description string `json:"description,omitempty"`
	Language    string `json:"language,omitempty"`
	// Signer is the public key whose signature must end the file.
	Signer string `json:"signer,omitempty"`
	// Capabilities are asked for by every eval, beyond each one's own Needs.
	Capabilities limits.Grants `json:"capabilities,omitempty"`
	// Limits are asked for. Only the operator can give them.
	Limits limits.Limits `json:"limits,omitempty"`
	Listing
	Assets []Asset `json:"assets,omitempty"`
	// SourceMaps leads from a file name in a location to the asset that maps it.
	SourceMaps map[string]string `json:"sourceMaps,omitempty"`
}

// Needs lists what an entry's evals cannot run without, sorted.
func (m *Manifest) Needs(entry *Entry) []string {
	needs := slices.Clone(entry.Needs)
	for _, capability := range m.Capabilities {
		needs = append(needs, string(capability))
	}
	slices.Sort(needs)
	return slices.Compact(needs)
}

func parseManifest(data []byte) (Manifest, error) {
	var manifest Manifest
	var version struct {
		Format int `json:"format"`
	}
	err := decodeBounded("manifest", data, &manifest)
	if err != nil && len(data) <= maxManifestBytes && wire.Unmarshal(data, &version) == nil {
		manifest.Format = version.Format
	}
	switch {
	case manifest.Format > Format:
		return manifest, fault.New(fault.Usage, "the pack has format %d, and this wasmeval reads up to %d", manifest.Format, Format).
			WithHint("upgrade wasmeval")
	case err != nil:
		return manifest, err
	case manifest.Format < 1:
		return manifest, damaged("its manifest has no format version")
	}
	if err := manifest.Capabilities.Validate(); err != nil {
		return manifest, err
	}
	if err := manifest.Limits.Validate(); err != nil {
		return manifest, err
	}
	return manifest, manifest.validate()
}

// decodeBounded caps each list as it is read, since a few bytes of JSON can
// stand for a far larger struct.
func decodeBounded(what string, data []byte, target any) error {
	if len(data) > maxManifestBytes {
		return fault.New(fault.Usage, "the pack's %s is larger than the limit of %s", what, humanize.IBytes(maxManifestBytes))
	}
	bounds := json.JoinUnmarshalers(
		boundedList[[]Entry](maxEntries), boundedList[[]Asset](maxAssets), boundedList[[]Reporter](maxReporters),
		boundedList[[]string](maxSmallList), boundedList[[]int](maxSmallList), boundedList[limits.Grants](maxSmallList),
		boundedMap[limits.Limits](), boundedMap[map[string]string](),
	)
	if err := json.Unmarshal(data, target, wire.Options, json.RejectUnknownMembers(true), json.WithUnmarshalers(bounds)); err != nil {
		return fault.New(fault.Usage, "the pack's %s is not valid: %w", what, err)
	}
	return nil
}

func boundedList[List ~[]Item, Item any](most int) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, list *List) error {
		opening, err := decoder.ReadToken()
		if err != nil || opening.Kind() == 'n' {
			return err
		}
		if opening.Kind() != '[' {
			return fault.New(fault.Usage, "expected an array")
		}
		for decoder.PeekKind() != ']' {
			if len(*list) >= most {
				return fault.New(fault.Usage, "more than %s items", humanize.Comma(int64(most)))
			}
			var item Item
			if err := json.UnmarshalDecode(decoder, &item); err != nil {
				return err
			}
			*list = append(*list, item)
		}
		_, err = decoder.ReadToken()
		return err
	})
}

func boundedMap[Map any]() *json.Unmarshalers {
	const mostBytes = 64 << 10
	return json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, target *Map) error {
		value, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if len(value) > mostBytes {
			return fault.New(fault.Usage, "larger than %s", humanize.IBytes(mostBytes))
		}
		return wire.Unmarshal(value, target)
	})
}
