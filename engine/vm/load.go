package vm

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/wasmeval/wasmeval/engine/meter"
	"github.com/wasmeval/wasmeval/engine/vm/internal/cache"
	"github.com/wasmeval/wasmeval/engine/vm/internal/memory"
	"github.com/wasmeval/wasmeval/engine/wasmbin"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

// version changes with the cache's format, or with anything that a guest can observe.
const version = 1

// Options says how to load a module.
type Options struct {
	// CacheDir is "" for no disk cache.
	CacheDir string
	// Key identifies the module and all else that initialisation can see, such as
	// a pack's digest. If it is "", the snapshot is not cached.
	Key    string
	Limits limits.Limits
	// Interpreter runs the guest without compiling it, and without the cache.
	Interpreter bool
	// NewInitHost serves initialisation, unless the snapshot is cached. If the
	// host has a method Err() error, an error from it fails the load.
	NewInitHost func(*limits.Tank) Host
}

// Load meters, compiles, initialises and lists a module, or finds that work in the cache.
func Load(ctx context.Context, module []byte, options Options) (*Image, error) {
	l := &loader{Options: options}
	if options.CacheDir != "" && !options.Interpreter {
		l.store = cache.Open(filepath.Join(options.CacheDir, "vm"))
	}
	go hostBudget()
	imageKey := cacheKey("image", []byte(options.Key), fmt.Append(nil, options.Limits.Resolved()))
	loaded, found := l.restore(imageKey)
	if !found {
		var err error
		if loaded, err = l.boot(ctx, module); err != nil {
			return nil, err
		}
		if options.Key != "" {
			l.save(imageKey, loaded)
		}
	}
	return &Image{program: loaded.program, snapshot: loaded.snapshot, limits: options.Limits, budget: hostBudget()}, nil
}

func cacheKey(kind string, parts ...[]byte) string {
	return cache.Key(kind, append(parts, toolchain())...)
}

// toolchain keeps builds that share a cache from replacing each other's entries.
var toolchain = sync.OnceValue(func() []byte {
	identity := fmt.Appendln(nil, version, meter.Version, runtime.GOOS, runtime.GOARCH)
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == "github.com/tetratelabs/wazero" || module.Path == "github.com/extism/go-sdk" {
				identity = fmt.Appendln(identity, module.Version)
			}
		}
	}
	return identity
})

type loader struct {
	Options
	store *cache.Store
}

// guest is a program and a state to run it from.
type guest struct {
	program  *program
	snapshot *snapshot
}

func (g guest) close() {
	if g.program != nil {
		_ = g.program.close()
	}
	if g.snapshot != nil {
		_ = g.snapshot.memory.Close()
	}
}

// boot returns the guest as it is after initialisation.
func (l *loader) boot(ctx context.Context, module []byte) (guest, error) {
	fresh, err := l.prepareOrAbandon(ctx, module)
	if err != nil {
		return guest{}, err
	}
	initialised, err := l.initialise(ctx, fresh)
	if err != nil {
		fresh.close()
		return guest{}, err
	}
	_ = fresh.snapshot.memory.Close()
	return guest{fresh.program, initialised}, nil
}

// prepareOrAbandon returns as soon as ctx ends, which the compiler only notices between functions.
func (l *loader) prepareOrAbandon(ctx context.Context, module []byte) (guest, error) {
	type result struct {
		guest
		err error
	}
	done := make(chan result)
	go func() {
		prepared, err := l.prepare(ctx, module)
		select {
		case done <- result{prepared, err}:
		case <-ctx.Done():
			prepared.close()
		}
	}()
	select {
	case prepared := <-done:
		if ctx.Err() == nil {
			return prepared.guest, prepared.err
		}
		prepared.close()
	case <-ctx.Done():
	}
	return guest{}, ctx.Err()
}

// prepare returns the guest as it is before any of its code has run.
func (l *loader) prepare(ctx context.Context, module []byte) (_ guest, err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = hostPanic(recovered)
		}
	}()
	key := cacheKey("module", module)
	if fresh, found := l.restore(key); found {
		return fresh, nil
	}
	metered, err := meter.Instrument(module)
	if err != nil {
		return guest{}, fault.From(err, fault.Usage)
	}
	described, err := describe(metered)
	if err != nil {
		return guest{}, err
	}
	size := uint64(metered.InitialPages) * wasmbin.PageSize
	if size > l.Limits.Get(limits.Memory) {
		return guest{}, l.Limits.Exceeded(limits.Memory)
	}
	compiled, err := l.compile(ctx, described, metered.Code)
	if err != nil {
		return guest{}, err
	}
	fresh := guest{compiled, &snapshot{memory: memory.NewTemplate(int(size))}}
	for _, segment := range metered.Data {
		copy(fresh.snapshot.memory.Bytes[segment.Offset:], segment.Bytes)
	}
	l.save(key, fresh)
	return fresh, nil
}

func (l *loader) initialise(ctx context.Context, fresh guest) (*snapshot, error) {
	in, err := newInstance(fresh.program, fresh.snapshot, l.Limits, hostBudget())
	if err != nil {
		return nil, err
	}
	defer in.close()
	tank := limits.NewInitTank(l.Limits)
	host := l.NewInitHost(tank)
	in.begin(ctx, Call{Tank: tank, Host: host})
	err = in.runInitialisers()
	if err == nil {
		err = in.enter(ListExport, []byte("{}"))
	}
	// What the guest told the host says more than the trap that follows.
	if reporter, ok := host.(interface{ Err() error }); ok && ctx.Err() == nil && isGuestsOwn(err) {
		if reported := reporter.Err(); reported != nil {
			return nil, reported
		}
	}
	if err != nil {
		return nil, err
	}
	if len(in.output) == 0 {
		return nil, fault.New(fault.Guest, "%s set no output", ListExport).WithHint("it must output the listing; see docs/abi.md")
	}
	return in.capture(), nil
}

func isGuestsOwn(err error) bool {
	coded, ok := errors.AsType[*fault.Error](err)
	return !ok || coded.Code == fault.Guest
}
