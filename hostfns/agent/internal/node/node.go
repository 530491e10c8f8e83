// Package node prepares an operator's defineAgent file for Node, which cannot
// run TypeScript or resolve the adapter's import by itself.
package node

import (
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// Runner is the file that Node starts, with the path of the agent's source as its argument.
const Runner = "runner.mjs"

var (
	//go:embed runner.ts
	runnerSource string
	//go:embed adapter.ts
	adapterSource string
)

// Bundle is an agent's own files as one module. Its npm packages stay where they are.
type Bundle struct{ agent, runner []byte }

// Build bundles the agent at an absolute path.
func Build(file string) (Bundle, error) {
	if _, err := os.Stat(file); err != nil {
		return Bundle{}, fault.New(fault.Usage, "cannot read the agent %s: %w", file, errors.Unwrap(err))
	}
	result := api.Build(api.BuildOptions{
		EntryPoints: []string{file}, AbsWorkingDir: filepath.Dir(file), Outfile: "agent.mjs",
		Bundle: true, Packages: api.PackagesExternal, Platform: api.PlatformNode, Format: api.FormatESModule,
		Engines:   []api.Engine{{Name: api.EngineNode, Version: "20.6"}},
		Sourcemap: api.SourceMapInline, SourceRoot: fileURL(filepath.Dir(file)) + "/",
		Banner:  map[string]string{"js": "import { createRequire as wasmevalRequire } from 'node:module'; const require = wasmevalRequire(" + quote(file) + ");"},
		Plugins: []api.Plugin{{Name: "wasmeval", Setup: setUp}},
	})
	if len(result.Errors) > 0 {
		problem := result.Errors[0]
		if at := problem.Location; at != nil {
			problem.Text = fmt.Sprintf("%s:%d:%d: %s", at.File, at.Line, at.Column+1, problem.Text)
		}
		return Bundle{}, fault.New(fault.Usage, "cannot load the agent: %s", problem.Text)
	}
	runner := api.Transform(runnerSource, api.TransformOptions{Loader: api.LoaderTS})
	return Bundle{agent: result.OutputFiles[0].Contents, runner: runner.Code}, nil
}

// Write puts the bundle and the Runner in a folder.
func (b Bundle) Write(dir string) error {
	return errors.Join(os.WriteFile(filepath.Join(dir, "agent.mjs"), b.agent, 0o600), os.WriteFile(filepath.Join(dir, Runner), b.runner, 0o600))
}

func setUp(build api.PluginBuild) {
	build.OnResolve(api.OnResolveOptions{Filter: `^(niceeval|wasmeval)(/adapter)?$`}, func(api.OnResolveArgs) (api.OnResolveResult, error) {
		return api.OnResolveResult{Path: "adapter", Namespace: "wasmeval"}, nil
	})
	build.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: "wasmeval"}, func(api.OnLoadArgs) (api.OnLoadResult, error) {
		return api.OnLoadResult{Contents: &adapterSource, Loader: api.LoaderTS}, nil
	})
	build.OnLoad(api.OnLoadOptions{Filter: `\.[cm]?[jt]s$`, Namespace: "file"}, keepLocation)
}

// keepLocation lets a bundled file still find the files beside it.
func keepLocation(args api.OnLoadArgs) (api.OnLoadResult, error) {
	data, err := os.ReadFile(args.Path)
	source := string(data)
	if err != nil || !strings.Contains(source, "import.meta") && !strings.Contains(source, "__dirname") && !strings.Contains(source, "__filename") {
		return api.OnLoadResult{}, err
	}
	file, dir := quote(args.Path), quote(filepath.Dir(args.Path))
	result := api.Transform(source, api.TransformOptions{
		Loader: api.LoaderTS, Sourcefile: filepath.Base(args.Path), Sourcemap: api.SourceMapInline,
		Define: map[string]string{
			"import.meta.url": quote(fileURL(args.Path)), "import.meta.filename": file, "import.meta.dirname": dir,
			"__filename": file, "__dirname": dir,
		},
	})
	return api.OnLoadResult{Contents: new(string(result.Code)), Loader: api.LoaderJS, Errors: result.Errors}, nil
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

func quote(text string) string {
	quoted, _ := wire.Marshal(text) // a string always encodes
	return string(quoted)
}
