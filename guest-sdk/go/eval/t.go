package eval

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/codec"
	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/host"
)

// T is one attempt at an eval. It is also the attempt's default session.
type T struct {
	*Session

	// ID is the eval's id, with its row number if it has one.
	ID string
	// Attempt counts from 1.
	Attempt int
	// Model and ReasoningEffort are the operator's, and may be empty.
	Model, ReasoningEffort string

	flags    codec.Raw
	sessions int
	atEnd    []func()
	cleanups []func()
}

// Flag returns the value of one of the operator's flags, which is empty if it is not set.
func (t *T) Flag(name string) JSON { return t.flags.Get(name) }

// NewSession starts a separate conversation. Sessions that are used from
// separate goroutines overlap.
func (t *T) NewSession() *Session {
	t.sessions++
	return &Session{scope{session: t.sessions}}
}

// Check scores a value and goes on.
func (t *T) Check(value any, matcher Matcher) Assertion {
	loc := caller(&t)
	if file, lazy := value.(File); lazy && matcher.isOwn() {
		reserved := record(host.Check, request("reserve"), loc)
		groups := host.Groups()
		t.atEnd = append(t.atEnd, func() {
			host.SetGroups(groups)
			record(host.Check, valueRequest(file.text(), matcher).Int("id", reserved.id), loc)
		})
		return reserved
	}
	return record(host.Check, valueRequest(value, matcher), loc)
}

// Require scores a value as a gate, and ends the attempt as failed if it misses.
func (t *T) Require(value any, matcher Matcher) { require(value, matcher, caller(&t)) }

func require(value any, matcher Matcher, loc string) {
	if file, lazy := value.(File); lazy && matcher.isOwn() {
		value = file.text()
	}
	matcher.severity = ""
	if call(host.Check, placed(valueRequest(value, matcher).Flag("require", true), loc)).Get("passed") != "true" {
		runtime.Goexit()
	}
}

func valueRequest(value any, matcher Matcher) codec.Object {
	// Most checks are about the latest reply, which need not be sent back.
	if text, isText := value.(string); isText && lastTurn.isTurn && text == lastTurn.Message {
		return matcher.apply(request("value").Object("reply", lastTurn.identify), value)
	}
	return matcher.apply(request("value").Value("value", matcher.subject(value)), value)
}

// Group labels the assertions that run records, also from goroutines that it starts.
func (t *T) Group(title string, run func()) {
	outer := host.Groups()
	defer host.SetGroups(outer)
	host.SetGroups(append(slices.Clip(outer), title))
	run()
}

// Cleanup registers a function to run once the attempt is scored, however it
// ends. The last to be registered runs first.
func (t *T) Cleanup(cleanup func()) { t.cleanups = append(t.cleanups, cleanup) }

// Skip ends the attempt as skipped, unless it has already missed a gate.
func (t *T) Skip(reason string) {
	call(host.Check, request("skip").Text("reason", reason))
	runtime.Goexit()
}

// Skipf is Skip with formatting.
func (t *T) Skipf(format string, args ...any) { t.Skip(fmt.Sprintf(format, args...)) }

// Log adds a line to the attempt's log, as printing does.
func (t *T) Log(args ...any) { log(sprintln(args...)) }

// Logf is Log with formatting.
func (t *T) Logf(format string, args ...any) { log(fmt.Sprintf(format, args...)) }

// Error records a missed gate and goes on.
func (t *T) Error(args ...any) {
	record(host.Check, valueRequest(JSON(""), failure(sprintln(args...))), caller(&t))
}

// Errorf is Error with formatting.
func (t *T) Errorf(format string, args ...any) {
	record(host.Check, valueRequest(JSON(""), failure(fmt.Sprintf(format, args...))), caller(&t))
}

// Fatal records a missed gate and ends the attempt as failed. For a fault in
// the eval itself, which should count as errored, panic.
func (t *T) Fatal(args ...any) { require(JSON(""), failure(sprintln(args...)), caller(&t)) }

// Fatalf is Fatal with formatting.
func (t *T) Fatalf(format string, args ...any) {
	require(JSON(""), failure(fmt.Sprintf(format, args...)), caller(&t))
}

func failure(message string) Matcher {
	return Custom("fail", func(any) Score { return Score{Detail: message} })
}

func sprintln(args ...any) string { return strings.TrimSuffix(fmt.Sprintln(args...), "\n") }
