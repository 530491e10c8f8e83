package vm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/wasmeval/wasmeval/engine/internal/isolate"
	"github.com/wasmeval/wasmeval/engine/vm/internal/cache"
	"github.com/wasmeval/wasmeval/engine/wasmbin"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// Even on a cache hit, wazero decodes, validates and hashes every function body,
// which takes several times as long as loading the machine code. So a cache
// entry holds an outline of the module, whose bodies are all empty, and the real
// module's machine code in the file where wazero looks for the outline's.

const machineCodeDir = "wazero"

// worthSharing is the size of code that compiles faster on several cores, even in another process.
const worthSharing = 128 << 10

type compilation struct {
	Dir         string
	Description description
	Code        []byte
}

// A panic in one of wazero's parallel workers ends the process, so they run in another.
var parallelCompiler = isolate.Task[compilation, bool]{Name: "compile", MostMemory: 4 << 30, Work: func(job compilation) (bool, error) {
	ctx := experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0))
	return true, writeCompiled(ctx, job.Dir, job.Description, job.Code)
}}

func init() { parallelCompiler.Serve() }

// compile falls back on its own goroutine, where a panic can be recovered.
func (l *loader) compile(ctx context.Context, d description, code []byte) (*program, error) {
	compiled := l.openCompiled(d)
	if compiled == nil && len(code) >= worthSharing {
		l.store.Put(d.CodeKey, func(dir string) error {
			_, err := parallelCompiler.Run(ctx, compilation{dir, d, code})
			return err
		})
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		compiled = l.openCompiled(d)
	}
	if compiled == nil {
		l.store.Put(d.CodeKey, func(dir string) error { return writeCompiled(ctx, dir, d, code) })
		compiled = l.openCompiled(d)
	}
	if compiled != nil {
		return compiled, nil
	}
	config := wazero.NewRuntimeConfig()
	if l.Interpreter {
		config = wazero.NewRuntimeConfigInterpreter()
	}
	compiled, err := link(ctx, d, code, config)
	if err != nil {
		return nil, fault.New(fault.Usage, "the pack cannot be compiled: %w", err)
	}
	return compiled, nil
}

// openCompiled returns nil if the machine code is not in the cache.
func (l *loader) openCompiled(d description) (compiled *program) {
	l.store.Get(d.CodeKey, func(dir string) error {
		outline, err := readOutline(dir, d.CodeKey)
		if err != nil {
			return err
		}
		// The outline must never be compiled. Under a cancelled context, parallel
		// compilation fails, but a cache hit does not.
		ctx, cancel := context.WithCancel(experimental.WithCompilationWorkers(context.Background(), 2))
		cancel()
		compiled, err = linkThrough(ctx, dir, d, outline, wazero.NewRuntimeConfigCompiler())
		return err
	})
	return compiled
}

func linkThrough(ctx context.Context, dir string, d description, code []byte, config wazero.RuntimeConfig) (*program, error) {
	engine, err := wazero.NewCompilationCacheWithDir(filepath.Join(dir, machineCodeDir))
	if err != nil {
		return nil, err
	}
	linked, err := link(ctx, d, code, config.WithCompilationCache(engine))
	if err != nil {
		return nil, errors.Join(err, engine.Close(ctx))
	}
	linked.engine = engine
	return linked, nil
}

func writeCompiled(ctx context.Context, dir string, d description, code []byte) error {
	module, err := wasmbin.Decode(code)
	if err != nil {
		return err
	}
	for i := range module.Code {
		module.Code[i] = wasmbin.Body{Code: wasmbin.Code{}.Op(wasmbin.Unreachable).Op(wasmbin.End)}
	}
	outline := module.Encode()
	// The Extism kernel gets a file too. Adding it first leaves one new file for each step below.
	empty := description{Extism: d.Extism}
	if d.Extism {
		if _, err := compileToFiles(ctx, dir, empty, (&wasmbin.Module{}).Encode()); err != nil {
			return err
		}
	}
	whole, err := compileToFiles(ctx, dir, empty, code)
	if err != nil {
		return err
	}
	placeholder, err := compileToFiles(ctx, dir, empty, outline)
	if err != nil {
		return err
	}
	if len(whole) != 1 || len(placeholder) != 1 {
		return errors.New("wazero did not write one file for each module")
	}
	if err := os.Rename(whole[0].Path, placeholder[0].Path); err != nil {
		return err
	}
	functions := binary.LittleEndian.AppendUint32(nil, uint32(len(module.Code)))
	digest, err := digestUnchecked(dir, functions)
	if err != nil {
		return err
	}
	return cache.WriteFrames(dir, d.CodeKey, functions, digest, outline)
}

// compileToFiles returns the files that compiling the code added.
func compileToFiles(ctx context.Context, dir string, d description, code []byte) ([]cache.File, error) {
	before, err := cache.Files(dir)
	if err != nil {
		return nil, err
	}
	compiled, err := linkThrough(ctx, dir, d, code, wazero.NewRuntimeConfig())
	if err != nil {
		return nil, err
	}
	after, err := cache.Files(dir)
	added := slices.DeleteFunc(after, func(file cache.File) bool { return slices.Contains(before, file) })
	return added, errors.Join(err, compiled.close())
}

func readOutline(dir, key string) ([]byte, error) {
	frames, err := cache.OpenFrames(dir, key)
	if err != nil {
		return nil, err
	}
	defer frames.Close()
	functions, want := make([]byte, 4), make([]byte, sha256.Size)
	if err := errors.Join(frames.Fill(functions), frames.Fill(want)); err != nil {
		return nil, err
	}
	if digest, err := digestUnchecked(dir, functions); err != nil || !bytes.Equal(digest, want) {
		return nil, cache.ErrDamaged
	}
	return frames.Next()
}

// digestUnchecked covers what wazero's own checksum leaves out of its files: a
// header with an offset for each function, and a short trailer.
func digestUnchecked(dir string, functions []byte) ([]byte, error) {
	const mostHeader, mostTrailer = 1024, 64
	files, err := cache.Files(filepath.Join(dir, machineCodeDir))
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	for _, listed := range files {
		file, err := os.Open(listed.Path)
		if err != nil {
			return nil, err
		}
		hash.Write(binary.LittleEndian.AppendUint64(nil, uint64(listed.Size)))
		header := io.NewSectionReader(file, 0, mostHeader+8*int64(binary.LittleEndian.Uint32(functions)))
		trailer := io.NewSectionReader(file, max(listed.Size-mostTrailer, 0), mostTrailer)
		_, err = io.Copy(hash, io.MultiReader(header, trailer))
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
	return hash.Sum(nil), nil
}
