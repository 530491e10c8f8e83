// Package host is the native binding of the ABI, and what a Go program needs
// from its runtime in order to start from a snapshot.
package host

import "github.com/wasmeval/wasmeval/guest-sdk/go/internal/codec"

// Function is a host function.
type Function int

// Every host function.
const (
	Send Function = iota
	Wait
	Check
	Judge
	Sandbox
	Asset
	Log
	Report
)

// Exports are what the host calls. The SDK sets them as it initialises.
var Exports struct {
	List   func() []byte
	Run    func(input codec.Raw)
	Report func()
}

// Error is the host's refusal of a call.
type Error struct{ Code, Message string }

func (e *Error) Error() string { return e.Message }

// Call sends a request and returns the reply.
func Call(function Function, request codec.Object) (codec.Raw, error) {
	reply := exchange(function, request.Close())
	if refusal := reply.Get("error"); refusal != "" {
		return "", &Error{refusal.Get("code").Text(), refusal.Get("message").Text()}
	}
	return reply, nil
}
