package eval

import (
	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/codec"
	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/host"
)

// Assertion is a check that has been recorded. Its methods change how it counts.
type Assertion struct{ id int }

// Gate makes the attempt fail if the assertion misses its threshold, by default 0.5.
func (a Assertion) Gate() Assertion { return a.grade(request("grade").Text("set", "gate")) }

// Soft makes a miss fail the attempt only under --strict.
func (a Assertion) Soft() Assertion { return a.grade(request("grade").Text("set", "soft")) }

// AtLeast sets the threshold. The assertion becomes soft, unless Gate was called.
func (a Assertion) AtLeast(threshold float64) Assertion {
	return a.grade(request("grade").Text("set", "atLeast").JSON("threshold", threshold))
}

func (a Assertion) grade(message codec.Object) Assertion {
	call(host.Check, message.Int("id", a.id))
	return a
}

func record(function host.Function, message codec.Object, loc string) Assertion {
	return Assertion{call(function, placed(message, loc)).Get("id").Int()}
}

func placed(message codec.Object, loc string) codec.Object {
	return withList(message.Optional("loc", loc), "group", host.Groups())
}
