// Package toolchain runs the compilers that are installed on the host.
package toolchain

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// Tool is a compiler, and how to run it.
type Tool struct {
	Name string
	// Install says how to get it.
	Install string
	Dir     string
	Environ []string
}

// Run returns the tool's standard output. If it fails, the error holds its diagnostics.
func (t Tool) Run(ctx context.Context, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, t.Name, args...)
	command.Dir, command.Env, command.Stdout, command.Stderr = t.Dir, t.Environ, &stdout, &stderr
	command.WaitDelay = time.Second
	switch err := command.Run(); {
	case err == nil:
		return strings.TrimSpace(stdout.String()), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return "", fault.New(fault.Usage, "building this project needs %s, which is not on PATH", t.Name).WithHint("%s", t.Install)
	case stderr.Len() == 0:
		return "", fault.New(fault.Usage, "running %s: %w", t.Name, err)
	}
	return "", fault.New(fault.Usage, "%s %s failed:\n%s", t.Name, args[0], strings.TrimSpace(stderr.String()))
}

// ReadPack returns a compiler's output. If that lists no evals, the error has the hint.
func ReadPack(path, hint string) ([]byte, error) {
	module, err := os.ReadFile(path)
	if err == nil && !bytes.Contains(module, []byte("wasmeval_list")) {
		return nil, fault.New(fault.Usage, "the project builds, but defines no evals").WithHint("%s", hint)
	}
	return module, err
}

// Workshop returns a folder in the cache that one build at a time may use. With
// no cache, the folder lasts until it is released.
func Workshop(ctx context.Context, cacheDir, name string) (dir string, release func(), err error) {
	if cacheDir == "" {
		dir, err = os.MkdirTemp("", "wasmeval-"+name)
		return dir, func() { os.RemoveAll(dir) }, err
	}
	if dir, err = filepath.Abs(filepath.Join(cacheDir, name)); err != nil {
		return "", nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return "", nil, err
	}
	return dir, func() { _ = lock.Unlock() }, nil
}
