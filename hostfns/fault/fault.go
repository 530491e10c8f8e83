// Package fault is the error that ends an attempt or a command: a code for
// programs, a message for people, and a hint on what to do.
package fault

import (
	"errors"
	"fmt"
)

// Code names what kept an attempt from being measured.
type Code string

// The codes that appear in records.
const (
	Fuel    Code = "fuel"
	Memory  Code = "memory"
	Stack   Code = "stack"
	Quota   Code = "quota"
	Timeout Code = "timeout"
	Denied  Code = "denied"
	Budget  Code = "budget"
	Agent   Code = "agent"
	Judge   Code = "judge"
	Sandbox Code = "sandbox"
	// Guest is a mistake in the eval, or an exception that it did not catch.
	Guest Code = "guest"
	// Diverged means that a stored transcript does not answer what the eval asked.
	Diverged Code = "diverged"
	// Usage is a mistake in a command, a source or a config. It never ends an attempt.
	Usage Code = "usage"
)

// Error is a coded error. It is stored in records, so it holds no keys.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	// Stack is the guest's stack trace, in terms of its sources.
	Stack string `json:"stack,omitempty"`
	// Fatal stops the run: every other attempt would end the same way.
	Fatal bool `json:"-"`

	cause error
}

// New formats an error as fmt.Errorf does, %w included.
func New(code Code, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: cause.Error(), cause: cause}
}

// From returns the Error inside err, or else wraps err under the given code.
func From(err error, code Code) *Error {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded
	}
	return New(code, "%w", err)
}

// WithHint returns a copy that says what to do about the error.
func (e *Error) WithHint(format string, args ...any) *Error {
	hinted := *e
	hinted.Hint = fmt.Sprintf(format, args...)
	return &hinted
}

// AsFatal returns a copy that stops the run.
func (e *Error) AsFatal() *Error {
	fatal := *e
	fatal.Fatal = true
	return &fatal
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

// Within says where an error arose, keeping its code and hint. Nil stays nil.
func Within(place string, err error) error {
	if err == nil {
		return nil
	}
	placed := *From(err, Usage)
	placed.Message = place + ": " + placed.Message
	return &placed
}
