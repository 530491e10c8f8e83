package pack

import (
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/zstd"

	"github.com/wasmeval/wasmeval/hostfns/dataset"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// MaxAssetBytes bounds the unpacked size of all of a pack's assets together.
const MaxAssetBytes = 256 << 20

// File is an asset's contents.
type File = dataset.File

// Asset describes one file in a pack.
type Asset struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Packed is the length of the asset's zstd frame. Frames follow the manifest's order.
	Packed int64 `json:"packed"`
	// Format overrides the format that the path's extension implies.
	Format string `json:"format,omitempty"`
}

type storedAsset struct {
	Asset
	frame []byte
}

var assetDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(MaxAssetBytes))
})

// Paths lists the assets, sorted.
func (p *Pack) Paths() []string { return slices.Sorted(maps.Keys(p.frames)) }

// Size returns an asset's unpacked size, and whether it exists.
func (p *Pack) Size(path string) (int64, bool) {
	stored, found := p.frames[path]
	return stored.Size, found
}

// Open unpacks an asset.
func (p *Pack) Open(path string) (File, error) {
	stored, found := p.frames[path]
	if !found {
		return File{}, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	decoder, err := assetDecoder()
	if err != nil {
		return File{}, err
	}
	data, err := decoder.DecodeAll(stored.frame, make([]byte, 0, stored.Size))
	if err != nil || int64(len(data)) != stored.Size {
		return File{}, damaged("asset %q does not unpack to the %d bytes in its manifest", path, stored.Size)
	}
	return File{Data: data, Format: stored.Format}, nil
}

func compressAssets(files map[string]File) (assets []Asset, frames []byte, err error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return nil, nil, err
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		file, start := files[path], len(frames)
		frames = encoder.EncodeAll(file.Data, frames)
		assets = append(assets, Asset{Path: path, Size: int64(len(file.Data)), Packed: int64(len(frames) - start), Format: file.Format})
	}
	return assets, frames, nil
}

func indexAssets(assets []Asset, frames []byte) (map[string]storedAsset, error) {
	index := make(map[string]storedAsset, len(assets))
	var total int64
	for _, asset := range assets {
		if _, repeated := index[asset.Path]; repeated || !fs.ValidPath(asset.Path) || asset.Path == "." {
			return nil, damaged("the asset path %.200q is repeated or leaves the project", asset.Path)
		}
		if asset.Size < 0 || asset.Packed < 0 || asset.Packed > int64(len(frames)) {
			return nil, damaged("asset %q is cut short", asset.Path)
		}
		if total += min(asset.Size, MaxAssetBytes+1); total > MaxAssetBytes {
			return nil, AssetsTooLarge(asset.Path)
		}
		index[asset.Path], frames = storedAsset{asset, frames[:asset.Packed]}, frames[asset.Packed:]
	}
	if len(frames) > 0 {
		return nil, damaged("it holds assets that its manifest does not list")
	}
	return index, nil
}

// AssetsTooLarge is the error for the asset that takes a pack past MaxAssetBytes.
func AssetsTooLarge(path string) error {
	return fault.New(fault.Usage, "with %q, the pack's assets exceed the limit of %s", path, humanize.IBytes(MaxAssetBytes)).
		WithHint("split the data over several packs")
}
