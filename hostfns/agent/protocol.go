package agent

import (
	"errors"
	"fmt"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/spend"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const turnHint = `the agent gets {"sessionId": "…", "text": "…"} and must answer with a turn, such as ` +
	`{"status": "completed", "events": [{"type": "message", "role": "assistant", "text": "…"}]}`

// turnRequest is what an operator's own agent gets, over HTTP or as a line.
type turnRequest struct {
	// ID numbers the requests to one process.
	ID               uint64 `json:"id,omitzero"`
	SessionID        string `json:"sessionId"`
	transcript.Input `json:",inline"`
	Model            string   `json:"model,omitempty"`
	ReasoningEffort  string   `json:"reasoningEffort,omitempty"`
	System           string   `json:"system,omitempty"`
	Flags            wire.Raw `json:"flags,omitzero"`
	Params           wire.Raw `json:"params,omitzero"`
}

// requestTemplate holds the settings that go with every turn.
func (s *setup) requestTemplate() (turnRequest, error) {
	template := turnRequest{Model: s.Model, ReasoningEffort: s.ReasoningEffort, System: s.System}
	var flagsErr, paramsErr error
	if len(s.Flags) > 0 {
		template.Flags, flagsErr = wire.Marshal(s.Flags)
	}
	if len(s.Params) > 0 {
		template.Params, paramsErr = wire.Marshal(s.Params)
	}
	if err := errors.Join(flagsErr, paramsErr); err != nil {
		return template, fault.New(fault.Usage, "the agent's settings are not JSON: %w", err)
	}
	return template, nil
}

// decodeTurn ignores keys that it does not know, but a reply must look like a turn.
func decodeTurn(data []byte) (transcript.Turn, error) {
	var reply struct {
		transcript.Turn `json:",inline"`
		// Usage shadows the turn's, to tell counts of zero from counts under other names.
		Usage wire.Raw `json:"usage"`
	}
	if wire.Raw(data).Kind() != '{' {
		return transcript.Turn{}, errors.New("it is not a JSON object")
	}
	if err := wire.Unmarshal(data, &reply); err != nil {
		return transcript.Turn{}, errors.New(`it is not a turn such as {"status": "completed", "events": […]}: ` + err.Error())
	}
	if reply.Events == nil || reply.Status == "" {
		return transcript.Turn{}, errors.New(`a turn needs "status" and "events"`)
	}
	if reply.Usage != nil && reply.Usage.Kind() != 'n' {
		const absent = -1 << 63
		usage := transcript.Usage{InputTokens: absent, OutputTokens: absent}
		if wire.Unmarshal(reply.Usage, &usage) != nil || usage.InputTokens == absent || usage.OutputTokens == absent {
			return transcript.Turn{}, errors.New(`"usage" needs whole numbers in "inputTokens" and "outputTokens"`)
		}
		reply.Turn.Usage = &usage
	}
	if err := reply.Validate(); err != nil {
		return reply.Turn, err
	}
	return reply.Turn, refuseMisnamed(data, reply.Events)
}

// payloadKey names the key that an event lacks, if that holds what the event is about, and what other protocols call it.
func payloadKey(event *transcript.Event) (key string, others []string) {
	switch {
	case event.Type == transcript.Message && event.Text == "":
		return "text", []string{"content", "message"}
	case event.Type == transcript.ActionCalled && event.Input == nil:
		return "input", []string{"args", "arguments", "parameters", "params"}
	case event.Type == transcript.ActionResult && event.Output == nil:
		return "output", []string{"result", "content"}
	}
	return "", nil
}

// refuseMisnamed keeps an event from being graded as empty, which `excludes` would pass.
func refuseMisnamed(data []byte, events []transcript.Event) error {
	var spelt struct {
		Events []map[string]wire.Raw `json:"events"`
	}
	for i := range events {
		key, others := payloadKey(&events[i])
		if key != "" && spelt.Events == nil {
			if err := wire.Unmarshal(data, &spelt); err != nil {
				return err
			}
		}
		for _, other := range others {
			if i < len(spelt.Events) && spelt.Events[i][other] != nil && spelt.Events[i][key] == nil {
				return fmt.Errorf("events[%d] has %q where it needs %q", i, other, key)
			}
		}
	}
	return nil
}

// ownRequest is the size of a turn for an agent whose prompts cannot be seen.
func ownRequest(input transcript.Input) spend.Request {
	return spend.Request{InputBytes: int64(len(input.Text))}
}
