package eval

import (
	"os"
	"runtime"

	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/codec"
	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/host"
)

func init() {
	host.Exports.List, host.Exports.Run, host.Exports.Report = prepare, runAttempt, runReporters
}

// An attempt runs on a goroutine of its own, so that runtime.Goexit can end it.
// That goroutine is in the snapshot, waiting, with its stack already grown.
var (
	attempts  = make(chan codec.Raw, 1)
	finished  = make(chan struct{}, 1)
	inAttempt bool
)

func prepare() []byte {
	defer func() {
		if value := recover(); value != nil {
			abort(describePanic(value))
		}
	}()
	host.Main()
	message := listing()
	listed = true
	host.Settle()
	go awaitAttempt()
	<-finished
	return message
}

func awaitAttempt() {
	growStack()
	finished <- struct{}{}
	input := <-attempts
	defer func() {
		finished <- struct{}{}
		select {} // cheaper than exiting, which frees the stack
	}()

	t, entry, row := newT(input)
	defer t.cleanUp()
	defer t.settle()
	defer reportPanic()
	d := definitions[entry]
	for _, setup := range d.setups {
		setup(t)
	}
	d.test(t, row)
	drain()
}

//go:noinline
func growStack() {
	var frame [24 << 10]byte
	runtime.KeepAlive(&frame)
}

func runAttempt(input codec.Raw) {
	inAttempt = true
	attempts <- input
	<-finished
}

func newT(input codec.Raw) (t *T, entry, row int) {
	t = &T{Session: &Session{}}
	for key, value := range input.Members() {
		switch key {
		case "id":
			t.ID = value.Text()
		case "entry":
			entry = value.Int()
		case "row":
			row = value.Int()
		case "attempt":
			t.Attempt = value.Int()
		case "model":
			t.Model = value.Text()
		case "reasoningEffort":
			t.ReasoningEffort = value.Text()
		case "flags":
			t.flags = value
		case "seed":
			seed := make([]uint32, 0, 4)
			for word := range value.Elements() {
				seed = append(seed, uint32(word.Int()))
			}
			host.Reseed([4]uint32(seed))
		}
	}
	return t, entry, row
}

// settle scores what waits for the end, while the guest can still answer for
// its predicates and before any cleanup changes the sandbox.
func (t *T) settle() {
	defer reportPanic()
	for _, score := range t.atEnd {
		score()
	}
	if len(predicates) > 0 || len(t.cleanups) > 0 {
		for asked := true; asked; {
			before := answered
			call(host.Check, request("settle"))
			asked = answered > before
		}
	}
}

func (t *T) cleanUp() {
	last := len(t.cleanups) - 1
	if last < 0 {
		return
	}
	cleanup := t.cleanups[last]
	t.cleanups = t.cleanups[:last]
	defer t.cleanUp()
	defer func() {
		if value := recover(); value != nil {
			log("cleanup: " + describePanic(value))
		}
	}()
	cleanup()
}

func reportPanic() {
	if value := recover(); value != nil {
		reportError(describePanic(value))
	}
}

func describePanic(value any) string {
	switch value := value.(type) {
	case error:
		return "panic: " + value.Error()
	case interface{ String() string }:
		return "panic: " + value.String()
	}
	return "panic: " + codec.Encode(value).Text()
}

func reportError(message string) {
	// A refusal means that the attempt has an error already.
	_, _ = host.Call(host.Check, request("error").Text("message", message).Text("stack", stack()))
}

// abort ends the attempt as errored. Outside an attempt, it fails the build or the report.
func abort(message string) {
	if listed && !inAttempt {
		panic(message)
	}
	reportError(message)
	if inAttempt {
		runtime.Goexit()
	}
	os.Exit(1)
}
