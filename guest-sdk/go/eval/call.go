package eval

import (
	"runtime"

	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/codec"
	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/host"
)

func request(op string) codec.Object { return codec.NewObject().Text("op", op) }

// These count the host calls, and the rounds of questions that the host has put to predicates.
var calls, answered int

// try makes a host call, answering questions until the reply comes.
func try(function host.Function, message codec.Object) (codec.Raw, error) {
	calls++
	reply, err := host.Call(function, message)
	for len(predicates) > 0 && reply.Get("ask") != "" {
		var answers []bool
		for question := range reply.Get("ask").Elements() {
			answers = append(answers, predicates[question.Get("fn").Int()](question.Get("value")))
		}
		answered++
		reply, err = host.Call(host.Check, request("answer").Int("id", reply.Get("id").Int()).JSON("answers", answers))
	}
	return reply, err
}

// call is try for calls whose failure ends the attempt.
func call(function host.Function, message codec.Object) codec.Raw {
	reply, err := try(function, message)
	if err != nil {
		abort(err.Error())
	}
	return reply
}

// unwaited lists the operations that run in the background, oldest first.
var unwaited []int

// callSlow makes a call that takes real time. While the host blocks, so does
// every goroutine; so the others first get to start their own slow calls.
func callSlow(function host.Function, message codec.Object) codec.Raw {
	if alone() {
		return call(function, message.Flag("wait", true))
	}
	pending := call(function, message).Get("pending").Int()
	unwaited = append(unwaited, pending)
	// At least twice, since the scheduler now and then resumes a goroutine out of turn.
	for yields := 0; yields < 2 || pending != unwaited[0]; yields++ {
		runtime.Gosched()
	}
	unwaited = unwaited[1:]
	return call(host.Wait, codec.NewObject().Int("pending", pending))
}

// drain lets goroutines that the test forgot to wait for make their checks.
func drain() {
	for quiet := 0; quiet < 2 && !alone(); quiet++ {
		before := calls
		if runtime.Gosched(); calls > before || len(unwaited) > 0 {
			quiet = -1
		}
	}
}

func alone() bool {
	const ours = 2 // the export's goroutine and the attempt's
	return runtime.NumGoroutine() <= ours
}

// decoded returns a part of a reply as a Go value.
func decoded[Value any](reply codec.Raw) (value Value) {
	if reply != "" {
		if err := reply.Decode(&value); err != nil {
			abort(err.Error())
		}
	}
	return value
}

func log(text string) { call(host.Log, codec.NewObject().Text("text", text)) }
