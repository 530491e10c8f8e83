// Package hostfns serves a pack's host calls: it holds each attempt's state,
// applies grants and quotas, and keeps the journal. docs/abi.md is its specification.
package hostfns

import (
	"context"

	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/dataset"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/judge"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/sandbox"
)

// Config is what an attempt may reach, and how it is graded.
type Config struct {
	// Strict makes a missed soft assertion fail the attempt.
	Strict bool
	Limits limits.Limits
	Grants limits.Grants
	// Tank is shared with the guest's instructions.
	Tank   *limits.Tank
	Assets *dataset.Library
	Agent  agent.Agent
	// Judge returns the judge of that name, or for "" the default one.
	Judge func(name string) (judge.Judge, error)
	// SkipJudges makes an attempt that calls a judge skipped, unless it fails or errors.
	SkipJudges bool
	Sandbox    sandbox.Backend
	// Locate maps a location or a stack trace to the pack's sources. It may be nil.
	Locate func(text string) string
	// Recorded answers every effect, in order: Agent, Judge and Sandbox are not touched.
	Recorded *record.Attempt
	// Rescore lets an edited pack draw on Recorded. A send must repeat the stored
	// input. Other effects are reused when equal, and else go to Judge or Sandbox.
	Rescore bool
	// OnLog is given each line of the log as it is written. It may be nil.
	OnLog func(line string)
}

// Init serves a guest outside any attempt, as it initialises and lists its evals.
type Init struct{ endpoint }

// NewInit returns a host that has only assets and a log.
func NewInit(ctx context.Context, config Config) *Init {
	return &Init{endpoint{ctx: ctx, config: config}}
}

// Call serves one host call. An error ends the call into the guest.
func (i *Init) Call(function string, request []byte) ([]byte, error) {
	if err := i.admitCall(); err != nil {
		return nil, err
	}
	return i.respond(i.dispatch(function, request))
}

func (i *Init) dispatch(function string, request []byte) ([]byte, error) {
	switch function {
	case "asset":
		return i.serveAsset(request)
	case "log":
		return i.serveLog(request)
	case "check":
		var r checkRequest
		if err := i.decode(request, &r); err != nil {
			return nil, err
		}
		if r.Op == "error" {
			return i.serveError(&r)
		}
	}
	return nil, fault.New(fault.Guest, "%s can be called only while an eval runs", function).
		WithHint("move the call into the eval's test")
}

// Err returns the error that the guest reported or caused, if any.
func (i *Init) Err() error {
	if i.failure == nil {
		return nil
	}
	return i.failure
}

// Log returns what the guest has logged.
func (i *Init) Log() string { return i.log.String() }
