package eval

import (
	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/codec"
	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/host"
)

// Judge has a model grade a turn's message or a session's conversation. Its
// assertions are soft and have no threshold until they are given one.
type Judge struct {
	scope *scope
	on    any
	name  string
}

// Judge returns a judge of this session or turn.
func (s *scope) Judge() Judge { return Judge{scope: s} }

// On returns a judge that grades this text instead.
func (j Judge) On(text string) Judge {
	j.on = text
	return j
}

// OnFile returns a judge that grades a sandbox file instead.
func (j Judge) OnFile(file File) Judge {
	j.on = file
	return j
}

// Named chooses among the judges that the operator has made selectable.
func (j Judge) Named(name string) Judge {
	j.name = name
	return j
}

// ClosedQA scores 1 if the text meets a criterion, and otherwise 0.
func (j Judge) ClosedQA(criterion string) Assertion {
	return record(host.Judge, j.request("closedQA").Text("reference", criterion), caller(&j))
}

// Factuality scores how well the text agrees with an expected answer.
func (j Judge) Factuality(expected string) Assertion {
	return record(host.Judge, j.request("factuality").Text("reference", expected), caller(&j))
}

// Summarizes scores the text as a summary of source.
func (j Judge) Summarizes(source string) Assertion {
	return record(host.Judge, j.request("summarizes").Text("reference", source), caller(&j))
}

// Criterion is one line of a rubric.
type Criterion struct {
	Text string `json:"criterion"`
	// Weight is 1 if it is left out.
	Weight float64 `json:"weight,omitzero"`
}

// Rubric scores the weighted share of the criteria that the text meets.
func (j Judge) Rubric(criteria ...Criterion) Assertion {
	return record(host.Judge, j.request("rubric").JSON("criteria", criteria), caller(&j))
}

func (j Judge) request(method string) codec.Object {
	message := j.scope.identify(codec.NewObject().Text("method", method).Optional("judge", j.name))
	if j.on == nil {
		return message
	}
	return message.Value("on", j.on)
}
