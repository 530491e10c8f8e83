// Package sandbox runs native commands for a pack, confined.
package sandbox

import "context"

// Backend makes sandboxes. It is shared by every attempt of a run.
type Backend interface {
	Start(ctx context.Context) (Sandbox, error)
}

// Sandbox is one attempt's confined machine.
type Sandbox interface {
	// Close ends every process in the sandbox and discards its files.
	Close() error
}
