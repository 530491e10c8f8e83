package hostfns

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/check"
	"github.com/wasmeval/wasmeval/hostfns/dataset"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/sandbox"
)

// What sources reads, unless the request says otherwise.
var (
	sourceExtensions  = []string{"ts", "tsx", "js", "jsx"}
	sourceIgnoreDirs  = []string{".git", ".next", "node_modules", "dist", "build", "coverage"}
	sourceIgnoreFiles = []string{"EVAL.ts", "PROMPT.md"}
)

// readReply is what the journal holds for a read.
type readReply struct {
	Content string `json:"content,omitempty"`
	Base64  []byte `json:"base64,omitempty"`
	Missing bool   `json:"missing,omitzero"`
}

func (a *Attempt) readSandboxFile(name string, binary bool) (reply readReply, err error) {
	err = a.askSandbox(sandboxRequest{Op: "read", Path: name, Binary: binary}, &reply, func(ctx context.Context, box sandbox.Sandbox) (any, error) {
		content, err := box.ReadFile(ctx, name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return readReply{Missing: true}, nil
		case binary:
			return readReply{Base64: content}, err
		}
		return readReply{Content: string(content)}, err
	})
	return reply, err
}

func (a *Attempt) readFromSandbox(r sandboxRequest) ([]byte, error) {
	reply, err := a.readSandboxFile(r.Path, r.Binary)
	switch {
	case err != nil:
		return nil, err
	case reply.Missing:
		return nil, catchable(fault.New(fault.Guest, "the sandbox has no file %.200q", r.Path))
	case r.Binary:
		return a.valueReply("base64", reply.Base64)
	}
	return a.valueReply("content", reply.Content)
}

// sandboxFile reads a $file.
func (a *Attempt) sandboxFile(name string) (text string, found bool, err error) {
	reply, err := a.readSandboxFile(name, false)
	return reply.Content, err == nil && !reply.Missing, err
}

func (a *Attempt) writeToSandbox(r sandboxRequest) ([]byte, error) {
	files := make([]sandbox.File, len(r.Files))
	for i, file := range r.Files {
		if file.Path == "" || file.Content != "" && len(file.Base64) > 0 {
			return nil, fault.New(fault.Guest, "a file to write needs a path, and either content or base64")
		}
		files[i] = sandbox.File{Path: sandbox.Resolve(r.Dir, file.Path), Content: append(file.Base64, file.Content...)}
		r.Files[i] = sandboxFile{Path: file.Path}
	}
	return a.putFiles(r, files)
}

func (a *Attempt) uploadToSandbox(r sandboxRequest) ([]byte, error) {
	if !a.isAssetFolder(r.Asset) {
		return nil, catchable(a.config.Assets.Missing(strings.TrimSuffix(r.Asset, "/") + "/**"))
	}
	if err := a.config.Tank.Charge(uint64(len(a.config.Assets.Under(r.Asset))) * fuelPerListedAsset); err != nil {
		return nil, err
	}
	files, err := a.payForAssets(a.assetsUnder(r.Asset, r.Ignore), r.Dir)
	if err != nil {
		return nil, err
	}
	return a.putFiles(r, files)
}

func (a *Attempt) putFiles(r sandboxRequest, files []sandbox.File) ([]byte, error) {
	return a.inSandbox(sandboxEntry{sandboxRequest: r, SHA256: digestOf(files)}, func(ctx context.Context, box sandbox.Sandbox) (any, error) {
		return struct{}{}, box.WriteFiles(ctx, files)
	})
}

// assetFolder is some of the assets below one folder.
type assetFolder struct {
	folder string
	// paths are relative to the folder.
	paths []string
	bytes uint64
}

func (a *Attempt) assetsUnder(folder string, ignore []string) assetFolder {
	found, ignored := assetFolder{folder: dataset.Clean(folder)}, setOf(ignore)
	for _, name := range a.config.Assets.Under(folder) {
		relative := strings.TrimPrefix(name[len(found.folder):], "/")
		if !slices.ContainsFunc(strings.Split(relative, "/"), func(part string) bool { return ignored[part] }) {
			size, _ := a.config.Assets.Size(name)
			found.paths, found.bytes = append(found.paths, relative), found.bytes+uint64(size)
		}
	}
	return found
}

func (a *Attempt) payForAssets(assets assetFolder, dir string) ([]sandbox.File, error) {
	if err := a.config.Tank.Charge(assets.bytes * check.FuelPerByte); err != nil {
		return nil, err
	}
	return a.openAssets(assets, dir)
}

func (a *Attempt) openAssets(assets assetFolder, dir string) ([]sandbox.File, error) {
	if assets.bytes >= a.config.Limits.Get(limits.SandboxDisk) {
		return nil, a.config.Limits.Exceeded(limits.SandboxDisk)
	}
	files := make([]sandbox.File, len(assets.paths))
	for i, relative := range assets.paths {
		asset, err := a.config.Assets.Open(path.Join(assets.folder, relative))
		if err != nil {
			return nil, err
		}
		files[i] = sandbox.File{Path: sandbox.Resolve(dir, relative), Content: asset.Data}
	}
	return files, nil
}

func digestOf(files []sandbox.File) string {
	hash := sha256.New()
	for _, file := range files {
		fmt.Fprintf(hash, "%q %d\n", file.Path, len(file.Content))
		hash.Write(file.Content)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

func orDefault(given, standard []string) []string {
	if given == nil {
		return standard
	}
	return given
}

func (a *Attempt) readSources(r sandboxRequest) ([]byte, error) {
	extensions, ignored := setOf(orDefault(r.Extensions, sourceExtensions)), setOf(orDefault(r.IgnoreFiles, sourceIgnoreFiles))
	wanted := func(name string) bool {
		base := path.Base(name)
		for i, letter := range base {
			// An extension may come with its dot, and may have several parts, as d.ts does.
			if letter == '.' && (extensions[base[i:]] || extensions[base[i+1:]]) {
				return !ignored[base]
			}
		}
		return false
	}
	return a.inSandbox(sandboxEntry{sandboxRequest: r}, func(ctx context.Context, box sandbox.Sandbox) (any, error) {
		left := int64(a.config.Limits.Get(limits.MessageBytes))
		tree, err := box.Scan(ctx, sandbox.ScanOptions{Ignore: orDefault(r.IgnoreDirs, sourceIgnoreDirs), Wanted: wanted, Budget: left})
		if err != nil {
			return nil, err
		}
		files := []map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(tree)) {
			entry := tree[name]
			if entry.Link || !wanted(name) {
				continue
			}
			if entry.Binary || entry.TooLarge {
				content, err := box.ReadFile(ctx, name)
				if entry.Content = string(content); err != nil {
					return nil, err
				}
			}
			if left -= int64(len(entry.Content)); left < 0 {
				return nil, a.config.Limits.Exceeded(limits.MessageBytes)
			}
			files = append(files, map[string]string{"path": name, "content": entry.Content})
		}
		return map[string]any{"files": files}, nil
	})
}
