// Package testenv finds what tests need beyond Go. A test skips when something
// is missing, except in CI, where it fails.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

// Missing skips the test or, in CI, fails it.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("needs %s; `make test` installs it", what)
	}
	t.Skipf("needs %s; `make test` installs it", what)
}

// Need returns the path of a program.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Missing(t, program)
	}
	return path
}

// NodeModules returns the folder that holds the npm packages of .ci/tools.
func NodeModules(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(filepath.Join(Root(t), ".ci", "tools", "node_modules"))
	if err != nil {
		Missing(t, "the npm packages in .ci/tools")
	}
	return dir
}

// Shared returns the path of a public data set, which is not part of the
// repository. It is looked for in $WASMEVAL_DATA, or else in ../shared/data.
func Shared(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("WASMEVAL_DATA")
	if dir == "" {
		dir = filepath.Join(Root(t), "..", "shared", "data")
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("needs the public data set %s in $WASMEVAL_DATA", name)
	}
	return path
}

// Live skips a slow test unless `make test-live` is running it.
func Live(t testing.TB) {
	t.Helper()
	if os.Getenv("WASMEVAL_LIVE") == "" {
		t.Skip("slow; `make test-live` runs it")
	}
}

// The working directory at start, since tests may leave it.
var startDir, _ = os.Getwd()

// Root returns the top of the repository.
func Root(t testing.TB) string {
	t.Helper()
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "hostfns", "testenv")); err == nil {
			return dir
		}
	}
	t.Fatalf("%s is not inside the repository", startDir)
	return ""
}

var binaries sync.Map

// Binary returns the path of wasmeval, built from the working tree.
func Binary(t testing.TB) string {
	t.Helper()
	return Command(t, "wasmeval")
}

// Command builds a program in cmd into bin, where the Go tool leaves it alone
// while it is up to date, and returns its path.
func Command(t testing.TB, name string) string {
	t.Helper()
	root := Root(t)
	path := filepath.Join(root, "bin", name)
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	build, _ := binaries.LoadOrStore(name, sync.OnceValues(func() ([]byte, error) {
		command := exec.Command("go", "build", "-o", path, "./cmd/"+name)
		command.Dir = root
		return command.CombinedOutput()
	}))
	if output, err := build.(func() ([]byte, error))(); err != nil {
		t.Fatalf("building %s: %v\n%s", name, err, output)
	}
	return path
}

// Cache returns a cache folder that tests share, so that each guest is compiled once.
func Cache(t testing.TB) string {
	t.Helper()
	return filepath.Join(Root(t), "bin", "test-cache")
}
