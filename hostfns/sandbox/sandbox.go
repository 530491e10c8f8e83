// Package sandbox runs native commands for a pack, confined.
//
// A backend only starts processes and measures them. Files move in and out
// through commands that run inside, so the host never opens a path that a pack
// has named or could have changed.
package sandbox

import (
	"context"
	"io"
	"net/http"
	"path"
	"time"
)

// Workdir is where commands start and relative paths resolve.
const Workdir = "/workspace"

// Home is the home folder of every command. It starts empty.
const Home = "/home/sandbox"

// The user and group that commands run as, unless they ask for root.
const userID = 1000

// Backend makes sandboxes. It is shared by every attempt of a run.
type Backend interface {
	// Start makes an empty sandbox. A backend with no image of its own lends it
	// the named programs from the host's PATH, if they are there.
	Start(ctx context.Context, programs ...string) (Sandbox, error)
}

// Sandbox is one attempt's confined machine. It is safe for concurrent use.
// Once it reaches a limit it is ended, and every method returns that error.
type Sandbox interface {
	// Exec runs a command and returns its exit code. If ctx ends first, the
	// command and all that it started are killed, and the error is ctx's cause.
	Exec(ctx context.Context, command Command) (int, error)
	// Run is Exec with the output collected, up to the output limit. Passing
	// the timeout, if there is one, is a result and not an error.
	Run(ctx context.Context, command Command, timeout time.Duration) (Result, error)
	// ReadFile returns a regular file, or an error that is fs.ErrNotExist.
	ReadFile(ctx context.Context, name string) ([]byte, error)
	// Exists reports whether name is a regular file.
	Exists(ctx context.Context, name string) (bool, error)
	// WriteFiles replaces files, making their folders as needed.
	WriteFiles(ctx context.Context, files []File) error
	// Scan reads the tree under Workdir.
	Scan(ctx context.Context, options ScanOptions) (Tree, error)
	// Serve answers HTTP requests on the sandbox's own loopback until ctx ends
	// or the sandbox does, and returns the URL.
	Serve(ctx context.Context, handler http.Handler) (string, error)
	// Close ends every process in the sandbox and discards its files.
	Close() error
}

// Command is a program to run. No shell reads its arguments.
type Command struct {
	Args []string
	// Env adds to the sandbox's own few variables.
	Env map[string]string
	Dir string
	// Root runs the command as root, inside the sandbox only.
	Root           bool
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Result is what a command left behind.
type Result struct {
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	ExitCode int    `json:"exitCode"`
	// Truncated means that output beyond the limit was dropped.
	Truncated bool `json:"truncated"`
	TimedOut  bool `json:"timedOut"`
}

// File is a file to write.
type File struct {
	Path    string
	Content []byte
}

// Resolve returns the absolute path, inside the sandbox, of name in dir.
func Resolve(dir, name string) string {
	if !path.IsAbs(name) {
		name = path.Join(dir, name)
	}
	if !path.IsAbs(name) {
		name = path.Join(Workdir, name)
	}
	return path.Clean(name)
}
