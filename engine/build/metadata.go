package build

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
	"github.com/wasmeval/wasmeval/engine/internal/yamlfile"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

const (
	metadataFile     = "pack.yaml"
	maxMetadataBytes = 1 << 20
	// A pack is not named after its folder, so that a build is the same in any folder.
	defaultName = "evals"
)

// metadata is what a project says of itself. It can only ask, so it needs no trust.
type metadata struct {
	Name         string         `json:"name"`
	Version      string         `json:"version"`
	Description  string         `json:"description"`
	Assets       []string       `json:"assets"`
	Capabilities limits.Grants  `json:"capabilities"`
	Limits       limits.Written `json:"limits"`
}

func readMetadata(project guest.Project) (manifest pack.Manifest, globs []string, err error) {
	said := metadata{Name: defaultName}
	if project.Files.Has(metadataFile) {
		path := filepath.Join(project.Root, metadataFile)
		if info, err := os.Stat(path); err == nil && info.Size() > maxMetadataBytes {
			return manifest, nil, fault.New(fault.Usage, "%s is larger than %d MiB", metadataFile, maxMetadataBytes>>20)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return manifest, nil, err
		}
		if err := yamlfile.Decode(metadataFile, data, &said); err != nil {
			return manifest, nil, err
		}
	}
	manifest = pack.Manifest{Name: said.Name, Version: said.Version, Description: said.Description, Capabilities: said.Capabilities}
	manifest.Limits, err = said.Limits.Parse()
	err = cmp.Or(err, said.Capabilities.Validate())
	for _, glob := range said.Assets {
		err = cmp.Or(err, checkGlob(glob))
	}
	if err != nil {
		return manifest, nil, fault.Within(metadataFile, err)
	}
	return manifest, said.Assets, nil
}
