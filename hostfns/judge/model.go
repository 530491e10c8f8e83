package judge

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// model is a judge behind a model API.
type model struct {
	name  string
	agent agent.Agent
	// unconstrained is set for a server that refuses to be given a schema. The
	// prompt still asks for JSON, and the reply is read just as strictly.
	unconstrained atomic.Bool
}

// New makes a judge. It sends nothing.
func New(config Config, env agent.Env) (Judge, error) {
	settings := config.agent()
	if !settings.IsModel() {
		return nil, fault.New(fault.Usage, "%q cannot be a judge", agent.SafeSpec(config.Spec)).
			WithHint("give openai:MODEL, responses:MODEL, anthropic:MODEL or the name of a judge in wasmeval.yaml")
	}
	opened, err := agent.New(settings, env)
	if err != nil {
		return nil, recode(err)
	}
	return &model{name: settings.ModelName(), agent: opened}, nil
}

// Preflight grades one trivial answer, so that a judge that cannot work is found
// before anything is spent on the agent. Any well-formed verdict will do.
func Preflight(ctx context.Context, judge Judge) error {
	trial := Request{Method: ClosedQA, Input: "What is 2 + 2?", Material: "4", Reference: "The answer is 4."}
	_, err := judge.Grade(ctx, trial)
	return err
}

func refusesSchemas(err error) bool {
	text := err.Error()
	return strings.Contains(text, "response_format") || strings.Contains(text, "json_schema") || strings.Contains(text, "output_config") || strings.Contains(text, "output format")
}

func (m *model) Grade(ctx context.Context, request Request) (Verdict, error) {
	task, err := newTask(request)
	if err != nil {
		return Verdict{}, err
	}
	input := transcript.Input{Text: task.prompt, Schema: wire.Raw(task.schema)}
	if m.unconstrained.Load() {
		input.Schema = nil
	}
	session := m.agent.NewSession(agent.SessionOptions{ID: "judge"})
	defer session.Close()
	turn, err := session.Send(ctx, input)
	if err != nil && input.Schema != nil && refusesSchemas(err) {
		m.unconstrained.Store(true)
		return m.Grade(ctx, request)
	}
	if err != nil {
		return Verdict{}, recode(err)
	}
	var verdict Verdict
	output, err := structuredOutput(turn)
	if err == nil {
		verdict, err = task.read(output, request)
	}
	// Usage comes with an error too, as the request was paid for.
	verdict.Model, verdict.Usage = m.name, turn.Usage
	if err != nil {
		return verdict, fault.New(fault.Judge, "the judge %s gave no usable verdict: %w; it said %.300q", m.name, err, output).
			WithHint("use a judge that supports structured output, with room to finish its reply")
	}
	return verdict, nil
}

// structuredOutput is the whole reply, or the input of its only tool call, which
// is how some servers deliver a schema. Prose is never searched for a verdict.
func structuredOutput(turn transcript.Turn) (wire.Raw, error) {
	var inputs []wire.Raw
	for _, event := range turn.Events {
		if event.Type == transcript.ActionCalled {
			inputs = append(inputs, event.Input)
		}
	}
	output := wire.Raw(unfenced(strings.Join(turn.Messages(), "\n")))
	switch {
	case turn.Status != transcript.Completed && turn.Failure() != agent.NotJSON:
		return output, errors.New(turn.Failure())
	case len(inputs) > 1:
		return output, errors.New("it made several tool calls")
	case len(inputs) == 1:
		return inputs[0], nil
	}
	return output, nil
}

// unfenced opens a reply that is one code block and nothing else, which is how
// models write JSON on a server that does not enforce the schema.
func unfenced(reply string) string {
	inner, opened := strings.CutPrefix(strings.TrimSpace(reply), "```")
	if inner, closed := strings.CutSuffix(inner, "```"); opened && closed {
		return strings.TrimPrefix(inner, "json")
	}
	return reply
}

// recode makes an agent's error the judge's.
func recode(err error) error {
	coded, isFault := errors.AsType[*fault.Error](err)
	if !isFault {
		return err
	}
	changed := *coded
	if changed.Message = "judge: " + coded.Message; coded.Code == fault.Agent {
		changed.Code = fault.Judge
	}
	return &changed
}
