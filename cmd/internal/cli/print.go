package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

func (a *app) printError(err error) {
	if joined, isJoined := err.(interface{ Unwrap() []error }); isJoined {
		for _, part := range joined.Unwrap() {
			a.printError(part)
		}
		return
	}
	a.note("error: %s", abridged(err.Error()))
	if coded, isCoded := errors.AsType[*fault.Error](err); isCoded {
		if coded.Stack != "" {
			a.note("  %s", abridged(coded.Stack))
		}
		if coded.Hint != "" {
			a.note("hint: %s", abridged(coded.Hint))
		}
	}
}

// abridged keeps both ends of a message that quotes something vast.
func abridged(message string) string {
	const end = 6 << 10
	if len(message) <= 2*end {
		return message
	}
	return message[:end] + " … " + message[len(message)-end:]
}

// note tells the operator something that is not a result, so failing to is no error.
// Later lines are indented, so that a pack's cannot pass for notes of our own.
func (a *app) note(format string, args ...any) {
	fmt.Fprintln(a.Stderr, strings.ReplaceAll(report.Clean(fmt.Sprintf(format, args...)), "\n", "\n  "))
}

// say prints a result.
func (a *app) say(format string, args ...any) error {
	_, err := fmt.Fprintln(a.Stdout, report.Clean(fmt.Sprintf(format, args...)))
	return err
}

// terminal prints results to out, and progress to standard error.
func (a *app) terminal(out io.Writer, options report.TerminalOptions) *report.Terminal {
	capable := a.getenv("TERM") != "dumb"
	options.Live = capable && terminalWidth(a.Stderr) > 0 && a.getenv("CI") == ""
	options.Color = a.getenv("NO_COLOR") == "" && (capable && terminalWidth(out) > 0 || a.getenv("FORCE_COLOR") == "1")
	options.Wrap = terminalWidth(out) > 0
	options.Width = func() int { return max(terminalWidth(out), terminalWidth(a.Stderr)) }
	return report.NewTerminal(out, a.Stderr, options)
}

// noteIfSlow keeps someone at a terminal from wondering, unless stop is called soon.
func (a *app) noteIfSlow(text string) (stop func()) {
	const patience = 2 * time.Second
	if terminalWidth(a.Stderr) == 0 {
		return func() {}
	}
	timer := time.AfterFunc(patience, func() { a.note("%s", text) })
	return func() { timer.Stop() }
}

// cleanWriter passes on what agents and reporters print, as text.
type cleanWriter struct{ *app }

func (w cleanWriter) Write(text []byte) (int, error) {
	fmt.Fprintln(w.Stderr, report.Clean(strings.TrimRight(string(text), "\n")))
	return len(text), nil
}
