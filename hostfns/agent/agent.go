// Package agent connects evals to the systems that they test.
package agent

import (
	"context"

	"github.com/wasmeval/wasmeval/hostfns/sandbox"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

// Agent is a system under test. It is shared by every attempt of a run.
type Agent interface {
	// NewSession starts a conversation. It does no I/O.
	NewSession(SessionOptions) Session
	// Close ends any process that the agent started.
	Close() error
}

// Session is one conversation. It takes one Send at a time.
type Session interface {
	// Send returns the agent's next turn. An error means that there is no turn
	// to grade; a *fault.Error keeps its code, and any other is an agent error.
	Send(ctx context.Context, input transcript.Input) (transcript.Turn, error)
	// Close releases what the agent holds for the conversation.
	Close()
}

// SessionOptions is what an attempt offers to a conversation.
type SessionOptions struct {
	// ID differs from that of every other session, in this run or another.
	ID string
	// Sandbox returns the attempt's sandbox, making it on first use.
	Sandbox func(context.Context) (sandbox.Sandbox, error)
}
