// Package typescript builds a project of TypeScript evals, with esbuild, into a
// script that QuickJS runs. It runs none of the project's code.
package typescript

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
	"github.com/wasmeval/wasmeval/engine/build/internal/typescript/internal/quickjs"
	"github.com/wasmeval/wasmeval/engine/internal/isolate"
	"github.com/wasmeval/wasmeval/hostfns/abandon"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const sourceMapAsset = quickjs.BundleAsset + ".map"

const mostBundlingTime = 20 * time.Second

// esbuild recurses without a limit, and some syntax takes it exponential time.
var guardedBundler = isolate.Task[guest.Project, *guest.Compiled]{Name: "bundle", MostMemory: 1 << 30, Work: func(project guest.Project) (*guest.Compiled, error) {
	return compileScripts(context.Background(), project)
}}

func init() { guardedBundler.Serve() }

// Compile bundles the project's evals.
func Compile(ctx context.Context, project guest.Project) (*guest.Compiled, error) {
	var module []byte
	var engine errgroup.Group
	engine.Go(func() (err error) {
		module, err = quickjs.Module()
		return err
	})
	compiled, err := compileGuarded(ctx, project)
	if err := cmp.Or(err, engine.Wait()); err != nil {
		return nil, err
	}
	compiled.Module = module
	return compiled, nil
}

// compileGuarded keeps a stranger's sources out of this process.
func compileGuarded(ctx context.Context, project guest.Project) (*guest.Compiled, error) {
	if !project.Trusted {
		limited, cancel := context.WithTimeout(ctx, mostBundlingTime)
		defer cancel()
		compiled, err := guardedBundler.Run(limited, project)
		if err != nil && ctx.Err() == nil && limited.Err() != nil {
			err = fmt.Errorf("it took more than %v", mostBundlingTime)
		}
		if _, explained := errors.AsType[*fault.Error](err); err == nil || explained || ctx.Err() != nil {
			return compiled, err
		}
		if !errors.Is(err, isolate.ErrUnavailable) {
			return nil, fault.New(fault.Usage, "bundling the evals was stopped: %w", err).
				WithHint("look for a vast or deeply nested script; `wasmeval trust` lifts the bundler's limits")
		}
	}
	return abandon.On(ctx, func() (*guest.Compiled, error) { return compileScripts(ctx, project) })
}

// compileScripts makes all but the module.
func compileScripts(ctx context.Context, project guest.Project) (*guest.Compiled, error) {
	evals, err := discover(project)
	if err != nil {
		return nil, err
	}
	files, err := openFiles(project)
	if err != nil {
		return nil, err
	}
	defer files.close()

	compiled := &guest.Compiled{SourceMaps: map[string]string{quickjs.BundleAsset: sourceMapAsset}}
	b := newBundler(files)
	if compiled.Generated, err = b.generate(ctx, entryPoint(evals)); err != nil {
		return nil, err
	}

	compiled.Inputs = files.inputs()
	compiled.Sources = slices.Sorted(maps.Keys(b.sources))
	for _, name := range compiled.Sources {
		compiled.Refs = append(compiled.Refs, b.sources[name].refs(project.Files)...)
	}
	compiled.Needs, compiled.NeedsFollowHelpers = needsOf(b.sources, b.imports), true
	return compiled, nil
}

// entryPoint imports namespaces, so that the SDK can explain a missing default export.
func entryPoint(evals []evalFile) string {
	var imports, list strings.Builder
	for i, eval := range evals {
		fmt.Fprintf(&imports, "import * as file%d from %s;\n", i, quote("./"+eval.path))
		fmt.Fprintf(&list, "[%s, %s, file%d.default],\n", quote(eval.id), quote(eval.path), i)
	}
	return fmt.Sprintf("import { register } from %q;\n%sregister([\n%s]);\n", sdkPrefix+"main", &imports, &list)
}

// quote writes a JavaScript string.
func quote(text string) string {
	quoted, _ := wire.Marshal(text) // Every string can be encoded.
	return string(quoted)
}
