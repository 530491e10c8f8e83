package typescript

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/wasmeval/wasmeval/engine/build/internal/typescript/internal/quickjs"
	"github.com/wasmeval/wasmeval/guest-sdk/ts"
	"github.com/wasmeval/wasmeval/hostfns/dataset"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const (
	// Outside its "file" namespace, esbuild leaves the disk to plugins.
	namespace = "pack"
	entryName = sdkPrefix + "entry"
	// refusalPrefix starts the name of a module that only throws the rest of its name.
	refusalPrefix = sdkPrefix + "refuse:"
	// esbuild reads the file that a source's last such comment names, unless it has an unknown scheme.
	noSourceMap = "\n//# sourceMappingURL=none:\n"
)

var loaders = map[string]api.Loader{
	".ts": api.LoaderTS, ".mts": api.LoaderTS, ".cts": api.LoaderTS, ".tsx": api.LoaderTSX,
	".js": api.LoaderJS, ".mjs": api.LoaderJS, ".cjs": api.LoaderJS, ".jsx": api.LoaderJSX,
	".json": api.LoaderJSON, ".txt": api.LoaderText, ".md": api.LoaderText,
}

type bundler struct {
	resolver

	mutex sync.Mutex
	// sources are the project's own scripts in the bundle.
	sources map[string]*source
	// imports leads from a script to the project's files that it imports.
	imports map[string][]string
	globals map[string]bool
}

func newBundler(files *files) *bundler {
	return &bundler{resolver: resolver{files: files}, sources: map[string]*source{}, imports: map[string][]string{}, globals: map[string]bool{}}
}

// generate returns the assets that QuickJS runs, and the source map.
func (b *bundler) generate(ctx context.Context, entry string) (map[string][]byte, error) {
	bundle, err := b.bundle(ctx, entry, false)
	if err != nil {
		return nil, err
	}
	sourceMap, err := withPlainPaths(bundle[".map"])
	if err != nil {
		return nil, err
	}
	var imports strings.Builder
	for _, module := range slices.Sorted(maps.Keys(b.globals)) {
		fmt.Fprintf(&imports, "import %q;\n", sdkPrefix+"globals/"+module)
	}
	globals := map[string][]byte{}
	if imports.Len() > 0 {
		if globals, err = b.bundle(ctx, imports.String(), true); err != nil {
			return nil, err
		}
	}
	return map[string][]byte{quickjs.BundleAsset: bundle[".js"], sourceMapAsset: sourceMap, quickjs.GlobalsAsset: globals[".js"]}, nil
}

// bundle returns esbuild's output by extension.
func (b *bundler) bundle(ctx context.Context, entry string, minify bool) (map[string][]byte, error) {
	result := api.Build(api.BuildOptions{
		Stdin:            &api.StdinOptions{Contents: entry, Sourcefile: entryName},
		AbsWorkingDir:    b.project.Root,
		Outfile:          "bundle.js",
		Bundle:           true,
		Format:           api.FormatESModule,
		Platform:         api.PlatformNeutral,
		Target:           api.ES2024,
		Sourcemap:        api.SourceMapExternal,
		SourcesContent:   api.SourcesContentExclude,
		LegalComments:    api.LegalCommentsEndOfFile,
		MinifyWhitespace: minify,
		KeepNames:        true,
		TsconfigRaw:      "{}",
		LogLevel:         api.LogLevelSilent,
		Plugins: []api.Plugin{{Name: namespace, Setup: func(build api.PluginBuild) {
			build.OnResolve(api.OnResolveOptions{Filter: "^"}, b.onResolve)
			build.OnLoad(api.OnLoadOptions{Filter: "^"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
				if ctx.Err() != nil {
					return api.OnLoadResult{}, ctx.Err()
				}
				return b.load(args.Path)
			})
		}}},
	})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if len(result.Errors) > 0 {
		return nil, buildError(result.Errors)
	}
	outputs := map[string][]byte{}
	for _, file := range result.OutputFiles {
		outputs[path.Ext(file.Path)] = file.Contents
	}
	return outputs, nil
}

func (b *bundler) onResolve(args api.OnResolveArgs) (api.OnResolveResult, error) {
	name, err := b.find(args)
	// Packages often try one of Node's modules and do without it.
	lazy := args.Kind == api.ResolveJSRequireCall || args.Kind == api.ResolveJSDynamicImport
	if err != nil && lazy && isDependency(args.Importer) {
		refusal := fault.From(err, fault.Usage)
		name, err = refusalPrefix+strings.TrimSuffix(refusal.Message+"; "+refusal.Hint, "; "), nil
	}
	if err != nil {
		return api.OnResolveResult{}, err
	}
	result := api.OnResolveResult{Path: name, Namespace: namespace}
	if isDependency(name) {
		if owner, _ := b.owner(path.Dir(name)); owner != nil && owner.SideEffects == false {
			result.SideEffects = api.SideEffectsFalse
		}
	} else if b.project.Files.Has(name) {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		b.imports[args.Importer] = append(b.imports[args.Importer], name)
	}
	return result, nil
}

func (b *bundler) find(args api.OnResolveArgs) (string, error) {
	specifier, importer := args.Path, args.Importer
	if args.Namespace != namespace {
		if strings.HasPrefix(specifier, sdkPrefix) {
			return specifier, nil
		}
		return b.locate(path.Clean(specifier))
	}
	if module, inSDK := strings.CutPrefix(importer, sdkPrefix); inSDK {
		return sdkPrefix + path.Join(path.Dir(module), specifier), nil
	}
	if name, err := provided(specifier); name != "" || err != nil {
		return name, err
	}
	condition := "import"
	if args.Kind == api.ResolveJSRequireCall {
		condition = "require"
	}
	name, err := b.resolve(specifier, importer, condition)
	if err == nil {
		return name, nil
	}
	if missing := missingFromNode(specifier); missing != nil {
		return "", missing
	}
	failure := fault.New(fault.Usage, "cannot import %q: %w", specifier, err)
	switch {
	case !errors.Is(err, errNotInstalled):
		return "", failure
	case b.project.Trusted:
		return "", failure.WithHint("install it in the project with npm")
	default:
		return "", failure.WithHint("install it in the project with npm; a node_modules outside the project, or linked from there, needs `wasmeval trust`")
	}
}

func (b *bundler) load(name string) (api.OnLoadResult, error) {
	module, inSDK := strings.CutPrefix(name, sdkPrefix)
	if !inSDK {
		return b.loadFile(name)
	}
	var text string
	if message, refused := strings.CutPrefix(name, refusalPrefix); refused {
		text = "throw new Error(" + quote(message) + ");"
	} else if name != emptyModule {
		data, err := ts.Source.ReadFile("src/" + module + ".ts")
		if err != nil {
			return api.OnLoadResult{}, err
		}
		if text = string(data); strings.HasPrefix(module, "node/") {
			b.remember(name, data, nil)
		}
	}
	return api.OnLoadResult{Contents: &text, Loader: api.LoaderTS}, nil
}

func (b *bundler) loadFile(name string) (api.OnLoadResult, error) {
	loader, known := loaders[path.Ext(name)]
	if !known {
		return api.OnLoadResult{}, fault.New(fault.Usage, "%s is not a script, JSON, .txt or .md, so it cannot be imported", name).
			WithHint(`read it with a function from "wasmeval/loaders", such as loadCsv or loadText`)
	}
	data, err := b.read(name)
	if err == nil {
		data, err = dataset.Text(name, data)
	}
	if err != nil {
		return api.OnLoadResult{}, err
	}
	text := string(data)
	if loader != api.LoaderJSON && loader != api.LoaderText {
		var own *source
		if !isDependency(name) {
			own = scan(name, text)
			text = own.rewritten()
		}
		b.remember(name, data, own)
		text += noSourceMap
	}
	return api.OnLoadResult{Contents: &text, Loader: loader}, nil
}

func (b *bundler) remember(name string, data []byte, own *source) {
	globals := globalsNamedIn(name, data)
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, module := range globals {
		b.globals[module] = true
	}
	if own != nil {
		b.sources[name] = own
	}
}

func withPlainPaths(sourceMap []byte) ([]byte, error) {
	var fields struct {
		Version  int      `json:"version"`
		Sources  []string `json:"sources"`
		Names    []string `json:"names"`
		Mappings string   `json:"mappings"`
	}
	if err := wire.Unmarshal(sourceMap, &fields); err != nil {
		return nil, fmt.Errorf("reading the bundle's source map: %w", err)
	}
	for i, name := range fields.Sources {
		fields.Sources[i] = strings.TrimPrefix(name, namespace+":")
	}
	return wire.Marshal(fields)
}
