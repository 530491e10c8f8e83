// Package build makes packs from TypeScript, Go and Rust projects.
package build

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wasmeval/wasmeval/engine/build/internal/golang"
	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
	"github.com/wasmeval/wasmeval/engine/build/internal/rust"
	"github.com/wasmeval/wasmeval/engine/build/internal/typescript"
	"github.com/wasmeval/wasmeval/engine/internal/boot"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/vm"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

// Options says how to build.
type Options struct {
	// CacheDir keeps builds and compiled code. If empty, nothing is kept.
	CacheDir string
	// Environ is given to the Go and Rust toolchains.
	Environ []string
	// Assets leads from an asset's name to the file that supplies or replaces it.
	Assets map[string]string
	// Limits bound the guest while it lists its evals.
	Limits limits.Limits
	// Trusted lets the build run toolchains and use packages from outside the project.
	Trusted bool
	// RunToolchains lets it do just the first.
	RunToolchains bool
	// Note is told of files that the evals may miss. It may be nil.
	Note func(text string)
}

type language struct {
	name      string
	toolchain bool
	compile   func(context.Context, guest.Project) (*guest.Compiled, error)
}

// Build makes a pack from a project folder or one eval file.
func Build(ctx context.Context, source string, options Options) (*pack.Pack, error) {
	started := time.Now()
	project := guest.Project{Trusted: options.Trusted, CacheDir: options.CacheDir, Environ: options.Environ}
	var err error
	if project.Root, project.Only, err = Root(source); err != nil {
		return nil, err
	}
	found, err := survey(project.Root)
	if err == nil && project.Only == "" {
		err = found.lostEvals()
	}
	if err != nil {
		return nil, err
	}
	project.Files = found.files
	chosen := languageOf(project)
	if chosen.toolchain && !options.Trusted && !options.RunToolchains {
		return nil, fault.New(fault.Denied, "building %s runs the %s toolchain on its code, and the folder is not trusted", source, chosen.name).
			WithHint("if you trust it, run `wasmeval trust %s`, or make a pack with `wasmeval build`", project.Root)
	}
	cached := newCacheEntry(project, options.Assets)
	made := cached.load()
	if made == nil {
		if made, err = assemble(ctx, chosen, project, options); err != nil {
			return nil, err
		}
		cached.save(made, started)
	}
	if options.Note != nil {
		for _, note := range found.notes(made.loaded) {
			options.Note(note)
		}
	}
	return made.pack, nil
}

// product is a pack, with what it was made from.
type product struct {
	pack *pack.Pack
	// inputs are the files and folders on disk that were read.
	inputs []string
	// loaded are the files and folders that the evals surely load.
	loaded []string
}

// FromModule makes a pack of a bare module that speaks the ABI.
func FromModule(ctx context.Context, name string, module []byte, options Options) (*pack.Pack, error) {
	unlisted, err := pack.New(module, pack.Manifest{Name: name}, nil)
	if err != nil {
		return nil, err
	}
	return list(ctx, unlisted, &guest.Compiled{}, options)
}

func languageOf(project guest.Project) language {
	goLanguage, rustLanguage := language{"Go", true, golang.Compile}, language{"Rust", true, rust.Compile}
	typeScript := language{"TypeScript", false, typescript.Compile}
	// A Go or Rust application may keep TypeScript evals, and those may have Go or Rust fixtures.
	holds := func(wanted func(string) bool) bool {
		return slices.ContainsFunc(project.Files, func(file string) bool { return (project.Only == "" || file == project.Only) && wanted(file) })
	}
	switch {
	case holds(guest.IsEvalFile):
		return typeScript
	case holds(func(file string) bool { return file == "Cargo.toml" || project.Only != "" && path.Ext(file) == ".rs" }):
		return rustLanguage
	case holds(func(file string) bool { return path.Ext(file) == ".go" }):
		return goLanguage
	}
	return typeScript
}

func assemble(ctx context.Context, chosen language, project guest.Project, options Options) (*product, error) {
	manifest, globs, err := readMetadata(project)
	if err != nil {
		return nil, err
	}
	compiled, err := chosen.compile(ctx, project)
	if err != nil {
		return nil, err
	}
	assets, err := chooseAssets(project, compiled, globs, options.Assets)
	if err != nil {
		return nil, err
	}
	files, err := assets.read(compiled.Generated)
	if err != nil {
		return nil, err
	}
	manifest.Language, manifest.SourceMaps = chosen.name, compiled.SourceMaps
	unlisted, err := pack.New(compiled.Module, manifest, files)
	if err != nil {
		return nil, err
	}
	built, err := list(ctx, unlisted, compiled, options)
	if err != nil {
		return nil, err
	}
	inputs := slices.AppendSeq(append(slices.Clone(compiled.Inputs), filepath.Join(project.Root, metadataFile)), maps.Values(assets.from))
	slices.Sort(inputs)
	made := &product{pack: built, inputs: slices.Compact(inputs)}
	for _, ref := range compiled.Refs {
		if ref.Certain {
			made.loaded = append(made.loaded, ref.Path)
		}
	}
	return made, nil
}

// list learns the evals from the guest itself, in the metered vm.
func list(ctx context.Context, unlisted *pack.Pack, compiled *guest.Compiled, options Options) (*pack.Pack, error) {
	booted, err := boot.Load(ctx, unlisted, vm.Options{CacheDir: options.CacheDir, Limits: options.Limits})
	if err != nil {
		return nil, err
	}
	defer booted.Close()
	for i := range booted.Listed.Evals {
		booted.Listed.Evals[i].Loc = unlisted.Locate(booted.Listed.Evals[i].Loc)
	}
	addNeeds(booted.Listed.Evals, compiled)
	return unlisted.WithListing(booted.Listed)
}

func addNeeds(entries []pack.Entry, compiled *guest.Compiled) {
	fileOf := func(entry *pack.Entry) string {
		file, _, _ := strings.Cut(entry.Loc, ":")
		return file
	}
	var shared []string
	if !compiled.NeedsFollowHelpers {
		helpers := maps.Clone(compiled.Needs)
		for i := range entries {
			delete(helpers, fileOf(&entries[i]))
		}
		shared = slices.Concat(slices.Collect(maps.Values(helpers))...)
	}
	for i := range entries {
		needs := slices.Concat(entries[i].Needs, compiled.Needs[fileOf(&entries[i])], shared)
		slices.Sort(needs)
		entries[i].Needs = slices.Compact(needs)
	}
}
