package cli

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/build"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// An editor saves a file in several steps.
const saveSettles = 15 * time.Millisecond

func (a *app) watch(ctx context.Context, source string, f *runFlags) error {
	if !engine.IsProject(source) {
		return fault.New(fault.Usage, "--watch needs a project folder or an eval file")
	}
	root, _, err := build.Root(source)
	if err != nil {
		return err
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer watcher.Close()
	outside := slices.AppendSeq([]string{f.configPath}, maps.Values(f.assets))

	// A run may write into the project itself. So a change that came during one
	// starts another only if the pack is different for it.
	for lastDigest, duringRun := "", false; ; {
		if err := watchProject(watcher, root, outside); err != nil {
			return err
		}
		loaded, found, err := a.load(ctx, source, &f.requestFlags, false)
		digest := ""
		if err == nil {
			digest = loaded.Digest()
		}
		if !duringRun || digest != lastDigest {
			if err == nil {
				err = a.run(ctx, loaded, found, f)
			}
			if _, reported := errors.AsType[exitCode](err); err != nil && !reported && ctx.Err() == nil {
				a.printError(err)
			}
			a.note("\n── %s  Watching %s for changes. Ctrl-C stops. ──\n", time.Now().Format(time.TimeOnly), shortPath(root))
		}
		ended := time.Now()
		changed, err := nextSave(ctx, watcher)
		if err != nil {
			return err
		}
		lastDigest, duringRun = digest, changed.Sub(ended) < saveSettles
	}
}

func watchProject(watcher *fsnotify.Watcher, root string, outside []string) error {
	files, err := build.Files(root)
	dirs := map[string]bool{root: true}
	for _, file := range files {
		for dir := filepath.Dir(filepath.Join(root, file)); !dirs[dir]; dir = filepath.Dir(dir) {
			dirs[dir] = true
		}
	}
	for dir := range dirs {
		err = errors.Join(err, watcher.Add(dir))
	}
	for _, file := range outside {
		// One that is missing is reported by the build.
		if file != "" {
			_ = watcher.Add(file)
		}
	}
	return err
}

// nextSave waits for a change and for the quiet after it, and returns when it came.
func nextSave(ctx context.Context, watcher *fsnotify.Watcher) (first time.Time, err error) {
	var settled <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return first, ctx.Err()
		case err := <-watcher.Errors:
			if errors.Is(err, fsnotify.ErrEventOverflow) {
				return time.Now(), nil
			}
			return first, err
		case <-settled:
			return first, nil
		case event := <-watcher.Events:
			name := filepath.Base(event.Name)
			if event.Op == fsnotify.Chmod || name != ".env" && strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") {
				continue
			}
			if first.IsZero() {
				first = time.Now()
			}
			if event.Has(fsnotify.Create) && engine.IsProject(event.Name) && filepath.Ext(name) == "" {
				_ = watcher.Add(event.Name)
			}
			settled = time.After(saveSettles)
		}
	}
}
