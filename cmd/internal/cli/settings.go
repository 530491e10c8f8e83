package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/build"
	"github.com/wasmeval/wasmeval/engine/config"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// settings is what counts of the configs and .env files around a command.
type settings struct {
	config  *config.Config
	environ config.Environ
	workDir string
	// project is the source's folder, if it has one, and projectTrusted whether that is trusted.
	project        string
	projectTrusted bool
}

// findSettings looks in the working directory, and then in the project.
func (a *app) findSettings(workDir, project, configPath string) (*settings, error) {
	found := &settings{environ: a.Environ, workDir: workDir, project: project}
	if configPath != "" {
		var err error
		if found.config, err = config.Load(configPath); err != nil {
			return nil, err
		}
	}
	for _, dir := range slices.Compact([]string{workDir, project}) {
		if dir == "" {
			continue
		}
		if _, err := os.Stat(filepath.Join(dir, "wasmeval.yml")); err == nil && found.config == nil {
			a.note("note: ignoring wasmeval.yml in %s; the config must be called %s", shortPath(dir), config.FileName)
		}
		folder, standing, err := a.trust.Folder(dir)
		ignored := slices.DeleteFunc(config.SettingsFiles(dir), func(name string) bool { return name == config.FileName && found.config != nil })
		switch {
		case err != nil && len(ignored) > 0:
			return nil, err
		case standing == config.Changed && len(ignored) > 0:
			// To go on without the config could drop its budget or its required keys.
			return nil, fault.New(fault.Denied, "the commands, endpoints or grants in %s have changed since it was trusted", shortPath(dir)).
				WithHint("read them with `wasmeval trust --show %[1]s`, then run `wasmeval trust %[1]s`", report.ShellWord(shortPath(dir)))
		case standing == config.Trusted:
			found.environ = found.environ.Filled(folder.Dotenv)
			if found.config == nil {
				found.config = folder.Config
			}
		case len(ignored) > 0:
			a.note("note: ignoring %s in %s, which is not trusted; `wasmeval trust %s` trusts it",
				strings.Join(ignored, " and "), shortPath(dir), report.ShellWord(shortPath(dir)))
		}
		found.projectTrusted = dir == project && standing == config.Trusted
	}
	if found.config == nil {
		found.config = &config.Config{Dir: workDir}
	}
	return found, nil
}

func (a *app) settingsFor(source string, flags *requestFlags) (*settings, error) {
	workDir, err := os.Getwd()
	if err == nil {
		workDir, err = filepath.EvalSymlinks(workDir)
	}
	var project string
	if err == nil && engine.IsProject(source) {
		project, _, err = build.Root(source)
	}
	if err != nil {
		return nil, err
	}
	return a.findSettings(workDir, project, flags.configPath)
}

// load gets a SOURCE's pack. Only an explicit build runs the toolchains of a folder that is not trusted.
func (a *app) load(ctx context.Context, source string, flags *requestFlags, explicitBuild bool) (*pack.Pack, *settings, error) {
	found, err := a.settingsFor(source, flags)
	if err != nil {
		return nil, nil, err
	}
	options := engine.LoadOptions{Options: build.Options{
		CacheDir: a.cacheDir(), Environ: a.Environ, Assets: map[string]string{}, Trusted: found.projectTrusted, RunToolchains: explicitBuild,
		Note: func(text string) { a.note("note: %s", report.Inline(text)) },
	}}
	for name, file := range flags.assets {
		if options.Assets[name], err = filepath.Abs(file); err != nil {
			return nil, nil, err
		}
	}
	if options.Limits, err = found.config.ResolveLimits(flags.Limits); err != nil {
		return nil, nil, err
	}
	// A run spells its limits out, and can use this build's snapshot only if they read the same.
	options.Limits = options.Limits.Resolved()
	if !explicitBuild {
		options.Keys = slices.Concat(flags.Keys, found.config.Keys)
	}
	bar := a.downloadBar()
	defer bar.erase()
	options.Progress = bar.draw
	if engine.IsProject(source) {
		defer a.noteIfSlow("Building the pack. A first build takes the longest.")()
	}
	loaded, err := engine.Load(ctx, source, options)
	return loaded, found, err
}

func (a *app) engineOptions(found *settings, request config.Request) engine.Options {
	options := engine.Options{Request: request, Config: found.config, Environ: found.environ, Dir: found.workDir, CacheDir: a.cacheDir(), Stderr: cleanWriter{a}}
	if project := shortPath(found.project); filepath.IsLocal(project) && project != "." {
		options.Project = filepath.ToSlash(project)
	}
	return options
}

// shortPath is relative for a path below the working directory.
func shortPath(path string) string {
	workDir, _ := os.Getwd()
	resolved, _ := filepath.EvalSymlinks(workDir)
	for _, base := range []string{workDir, resolved} {
		if relative, err := filepath.Rel(base, path); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return path
}
