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
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

var sourceExtensions = []string{".ts", ".tsx", ".go", ".rs"}

// LoadOptions says how to get a pack.
type LoadOptions struct {
	build.Options
}

// IsProject reports whether a source is a folder or an eval file, which Load would build.
func IsProject(source string) bool {
	info, err := os.Stat(source)
	return err == nil && (info.IsDir() || slices.Contains(sourceExtensions, filepath.Ext(source)))
}

// Load returns the pack that a source stands for: a .wasm file, or a project
// folder or eval file, which it builds.
func Load(ctx context.Context, source string, options LoadOptions) (*pack.Pack, error) {
	if IsProject(source) {
		return build.Build(ctx, source, options.Options)
	}
	data, err := pack.Read(source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.Usage, "%s does not exist", source).
			WithHint("name a .wasm pack, a project folder or an eval file; `wasmeval init DIR` starts a project")
	}
	if err != nil {
		return nil, fault.Within(source, err)
	}
	if len(options.Assets) > 0 {
		return nil, fault.New(fault.Usage, "--asset applies when a pack is built, and %s is already built", source).
			WithHint("name the pack's source folder instead")
	}
	loaded, err := pack.Open(data)
	if errors.Is(err, pack.ErrBare) {
		loaded, err = build.FromModule(ctx, strings.TrimSuffix(filepath.Base(source), ".wasm"), data, options.Options)
	}
	return loaded, fault.Within(source, err)
}
