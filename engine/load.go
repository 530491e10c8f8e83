package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine/build"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/remote"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

var sourceExtensions = []string{".ts", ".tsx", ".go", ".rs"}

// LoadOptions says how to get a pack.
type LoadOptions struct {
	build.Options
	// Keys are the public keys that the run will require. If there are any, Load
	// refuses projects and bare modules, whose unsigned code it would have to run.
	Keys []string
	// Progress is as in remote.Options.
	Progress func(done, total int64)
}

// IsProject reports whether a source is a folder or an eval file, which Load would build.
func IsProject(source string) bool {
	info, err := os.Stat(source)
	return err == nil && (info.IsDir() || slices.Contains(sourceExtensions, filepath.Ext(source)))
}

// Load returns the pack that a source stands for: a .wasm file, an https URL,
// oci://…, or a project folder or eval file, which it builds.
func Load(ctx context.Context, source string, options LoadOptions) (*pack.Pack, error) {
	if IsProject(source) {
		if len(options.Keys) > 0 {
			return nil, fault.New(fault.Denied, "%s is source code, which is not signed, and a signature is required", source).
				WithHint("make a signed pack with `wasmeval build` and `wasmeval sign`")
		}
		return build.Build(ctx, source, options.Options)
	}
	data, place, name, err := readSource(ctx, source, options)
	if err != nil {
		return nil, err
	}
	if len(options.Assets) > 0 {
		return nil, fault.New(fault.Usage, "--asset applies when a pack is built, and %s is already built", place).
			WithHint("name the pack's source folder instead")
	}
	loaded, err := pack.Open(data)
	switch bare := errors.Is(err, pack.ErrBare); {
	case bare && len(options.Keys) > 0:
		err = new(pack.Pack).RequireSigner(options.Keys)
	case bare:
		loaded, err = build.FromModule(ctx, strings.TrimSuffix(name, ".wasm"), data, options.Options)
	}
	return loaded, fault.Within(place, err)
}

// readSource also says where the file is, in words that are safe to print, and what it is called.
func readSource(ctx context.Context, source string, options LoadOptions) (data []byte, place, name string, err error) {
	if remote.Handles(source) {
		published, err := remote.Parse(source)
		if err != nil {
			return nil, "", "", err
		}
		data, err = remote.Fetch(ctx, published, remote.Options{CacheDir: options.CacheDir, Progress: options.Progress})
		return data, published.String(), published.Name(), err
	}
	if data, err = pack.Read(source); errors.Is(err, fs.ErrNotExist) {
		return nil, "", "", fault.New(fault.Usage, "%s does not exist", source).
			WithHint("name a project folder, an eval file, a .wasm pack, an https URL or oci://…; ids come after it, as in `wasmeval run . ID`")
	}
	return data, source, filepath.Base(source), fault.Within(source, err)
}
