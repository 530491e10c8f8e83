// Package pack reads and writes packs: Wasm modules that end in a manifest,
// assets and, optionally, a signature.
package pack

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// MaxBytes is the size of the largest pack.
const MaxBytes = 512 << 20

const (
	wasmMagic        = "\x00asm\x01\x00\x00\x00"
	sectionPrefix    = "wasmeval."
	manifestSection  = sectionPrefix + "manifest"
	assetsSection    = sectionPrefix + "assets"
	signatureSection = sectionPrefix + "signature"
	customSectionID  = 0
)

// ErrBare is returned for a Wasm module that has none of a pack's sections.
var ErrBare = errors.New("the module has no manifest")

// Pack is an opened pack. It is safe for concurrent use and must not be changed.
type Pack struct {
	// Bytes is the whole file, and Module the part before the pack's sections.
	Bytes, Module []byte
	Manifest      Manifest

	packedAssets []byte
	frames       map[string]storedAsset
	digest       func() string
	maps         sourceMaps
}

// Read returns the bytes of a pack file, refusing one that is too large.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadAll(file)
}

// ReadAll is Read for a file that is already open.
func ReadAll(file *os.File) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if err := CheckSize(info.Size()); err != nil {
		return nil, err
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}

// Open checks a pack's structure and signature. It runs none of its code.
func Open(data []byte) (*Pack, error) {
	if err := CheckSize(int64(len(data))); err != nil {
		return nil, err
	}
	unsigned, signer, err := splitSignature(data)
	if err != nil {
		return nil, err
	}
	module, sections, err := splitSections(unsigned)
	if err != nil {
		return nil, err
	}
	if len(sections) == 0 && signer == "" {
		return nil, ErrBare
	}
	if len(sections) != 2 || sections[0].name != manifestSection || sections[1].name != assetsSection {
		return nil, damaged("its manifest, assets and signature sections are missing or out of order")
	}
	opened := &Pack{Bytes: data, Module: module, packedAssets: sections[1].payload}
	if opened.Manifest, err = parseManifest(sections[0].payload); err != nil {
		return nil, err
	}
	if opened.Manifest.Signer != signer {
		return nil, brokenSignature()
	}
	if opened.frames, err = indexAssets(opened.Manifest.Assets, opened.packedAssets); err != nil {
		return nil, err
	}
	opened.digest = sync.OnceValue(func() string { return DigestOf(data) })
	return opened, nil
}

// New makes a pack. It fills in the manifest's format and assets.
func New(module []byte, manifest Manifest, files map[string]File) (*Pack, error) {
	manifest.Format, manifest.Signer = Format, ""
	var frames []byte
	var err error
	if manifest.Assets, frames, err = compressAssets(files); err != nil {
		return nil, err
	}
	data, err := assemble(module, manifest, frames)
	if err != nil {
		return nil, err
	}
	return Open(data)
}

// WithListing returns an unsigned copy of the pack that lists other evals.
func (p *Pack) WithListing(listing Listing) (*Pack, error) {
	manifest := p.Manifest
	manifest.Listing, manifest.Signer = listing, ""
	data, err := assemble(p.Module, manifest, p.packedAssets)
	if err != nil {
		return nil, err
	}
	return Open(data)
}

// ContentKey identifies all that the guest can see: its module and its assets.
func (p *Pack) ContentKey() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%d %#v", len(p.Module), p.Manifest.Assets)
	hash.Write(p.Module)
	hash.Write(p.packedAssets)
	return hex.EncodeToString(hash.Sum(nil))
}

// Digest identifies the whole file, as sha256:HEX.
func (p *Pack) Digest() string { return p.digest() }

// DigestOf is the digest of a file's bytes.
func DigestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return "sha256:" + hex.EncodeToString(sum[:])
}

func assemble(module []byte, manifest Manifest, frames []byte) ([]byte, error) {
	encoded, err := wire.Marshal(&manifest)
	if err != nil {
		return nil, err
	}
	data := append(make([]byte, 0, len(module)+len(encoded)+len(frames)+256), module...)
	return appendSection(appendSection(data, manifestSection, encoded), assetsSection, frames), nil
}

func appendSection(data []byte, name string, payload []byte) []byte {
	data = binary.AppendUvarint(append(data, customSectionID), uint64(1+len(name)+len(payload)))
	return append(append(append(data, byte(len(name))), name...), payload...)
}

type section struct {
	name    string
	payload []byte
}

// splitSections separates the module from the pack's own sections, which come last.
func splitSections(data []byte) (module []byte, own []section, err error) {
	rest, isWasm := bytes.CutPrefix(data, []byte(wasmMagic))
	if !isWasm {
		return nil, nil, fault.New(fault.Usage, "this is not a WebAssembly module").
			WithHint("make a pack with `wasmeval build`")
	}
	module = data
	for len(rest) > 0 {
		payload, after, whole := cutSized(rest[1:])
		if !whole {
			return nil, nil, damaged("it is cut short")
		}
		name, contents, named := cutSized(payload)
		switch {
		case rest[0] == customSectionID && named && strings.HasPrefix(string(name[:min(len(name), 64)]), sectionPrefix):
			if len(own) == 0 {
				module = data[:len(data)-len(rest)]
			}
			if own = append(own, section{string(name), contents}); len(own) > 2 {
				return module, own, nil
			}
		case len(own) > 0:
			return nil, nil, damaged("something follows its manifest and assets")
		}
		rest = after
	}
	return module, own, nil
}

func cutSized(data []byte) (sized, rest []byte, whole bool) {
	size, width := binary.Uvarint(data)
	if width <= 0 || size > uint64(len(data)-width) {
		return nil, nil, false
	}
	return data[width : width+int(size)], data[width+int(size):], true
}

func damaged(format string, args ...any) error {
	return fault.New(fault.Usage, "the pack is damaged: "+format, args...).WithHint("build or download it again")
}

// CheckSize refuses a file that is too large to be a pack.
func CheckSize(bytes int64) error {
	if bytes <= MaxBytes {
		return nil
	}
	return fault.New(fault.Usage, "the pack is larger than the limit of %s", humanize.IBytes(MaxBytes))
}
