package agent

import (
	"context"
	"slices"
	"strconv"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/remote"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// aiSDK is a chat route made with the AI SDK. It is spoken to as useChat would:
// the whole history goes out, and a UI message stream comes back.
type aiSDK struct {
	server
	fields object
}

func openAISDK(s *setup) (backend, error) {
	fields := object{"trigger": "submit-message"}
	for name, value := range map[string]string{"model": s.Model, "reasoningEffort": s.ReasoningEffort, "system": s.System} {
		if value != "" {
			fields[name] = value
		}
	}
	if len(s.Flags) > 0 {
		fields["flags"] = s.Flags
	}
	opened, err := s.openServer("the route must take what useChat posts, and answer with a UI message stream")
	return &aiSDK{opened, merged(fields, s.Params)}, err
}

func (a *aiSDK) NewSession(options SessionOptions) Session {
	return &aiSDKSession{agent: a, id: options.ID}
}

type uiMessage struct {
	ID       string   `json:"id"`
	Role     string   `json:"role"`
	Parts    []uiPart `json:"parts"`
	Metadata object   `json:"metadata,omitempty"`
}

type uiPart struct {
	Type  string  `json:"type"`
	State string  `json:"state,omitempty"`
	Text  *string `json:"text,omitzero"`

	ToolCallID       string      `json:"toolCallId,omitempty"`
	ToolName         string      `json:"toolName,omitempty"`
	Input            wire.Raw    `json:"input,omitzero"`
	Output           wire.Raw    `json:"output,omitzero"`
	ErrorText        *string     `json:"errorText,omitzero"`
	Approval         *uiApproval `json:"approval,omitzero"`
	ProviderExecuted bool        `json:"providerExecuted,omitzero"`

	MediaType string `json:"mediaType,omitempty"`
	Filename  string `json:"filename,omitempty"`
	URL       string `json:"url,omitempty"`

	ID   string   `json:"id,omitempty"`
	Data wire.Raw `json:"data,omitzero"`

	ProviderMetadata     wire.Raw `json:"providerMetadata,omitzero"`
	CallProviderMetadata wire.Raw `json:"callProviderMetadata,omitzero"`
}

type uiApproval struct {
	ID               string   `json:"id"`
	Approved         *bool    `json:"approved,omitzero"`
	Reason           string   `json:"reason,omitempty"`
	Signature        string   `json:"signature,omitempty"`
	Descriptor       wire.Raw `json:"descriptor,omitzero"`
	InputSchemaInput wire.Raw `json:"inputSchemaInput,omitzero"`
}

type aiSDKSession struct {
	agent   *aiSDK
	id      string
	history []uiMessage
}

func (*aiSDKSession) Close() {}

func (s *aiSDKSession) Send(ctx context.Context, input transcript.Input) (transcript.Turn, error) {
	history := slices.Clone(s.history)
	var denials []transcript.Event
	if len(history) > 0 {
		denials = history[len(history)-1].answer(input)
	}
	fields := object{"id": s.id}
	answer := uiMessage{ID: s.id + "-" + strconv.Itoa(len(history)+1), Role: transcript.Assistant}
	resumed := len(input.Responses) > 0 && len(history) > 0
	if resumed {
		// The stream goes on with the message that asked.
		answer = history[len(history)-1]
		fields["messageId"] = answer.ID
	} else {
		history = append(history, userUIMessage(s.id+"-"+strconv.Itoa(len(history)), input))
	}
	fields["messages"] = history
	if input.Schema != nil {
		fields["schema"] = input.Schema
	}
	body, err := wire.Marshal(merged(s.agent.fields, fields))
	if err != nil {
		return transcript.Turn{}, fault.New(fault.Agent, "cannot encode the conversation: %w", err)
	}
	var stream *uiStream
	reservation, err := s.agent.client.Post(ctx, body, ownRequest(input), func(reply remote.Reply) (err error) {
		stream, err = readUIStream(reply.Body, answer)
		return err
	})
	if err != nil {
		return transcript.Turn{}, err
	}
	if resumed {
		history = history[:len(history)-1]
	}
	s.history = history
	if len(stream.message.Parts) > 0 {
		s.history = append(history, stream.message)
	}
	turn := stream.turn
	turn.Events = append(denials, turn.Events...)
	if input.Schema != nil && turn.Status == transcript.Completed {
		fillData(&turn)
	}
	return turn, reservation.Settle(turn.Usage)
}

func userUIMessage(id string, input transcript.Input) uiMessage {
	sent := uiMessage{ID: id, Role: transcript.User}
	for _, file := range input.Files {
		sent.Parts = append(sent.Parts, uiPart{Type: "file", MediaType: file.MimeType, Filename: file.Filename, URL: dataURL(file)})
	}
	if input.Text != "" || len(input.Files) == 0 {
		sent.Parts = append(sent.Parts, uiPart{Type: "text", Text: &input.Text})
	}
	return sent
}

// answer closes the message's open tool calls, as the server refuses a history
// with any. It returns the results of those that were denied.
func (m *uiMessage) answer(input transcript.Input) (denials []transcript.Event) {
	m.Parts = slices.Clone(m.Parts)
	for i := range m.Parts {
		switch part := &m.Parts[i]; part.State {
		case "input-available":
			part.State, part.ErrorText = "output-error", new(notRun)
		case "approval-requested":
			answered := *part.Approval
			approved, reason := approval(input, answered.ID)
			answered.Approved, answered.Reason = &approved, reason
			if part.State, part.Approval = "approval-responded", &answered; len(input.Responses) == 0 {
				part.State = "output-denied"
			}
			if !approved {
				denials = append(denials, returns(part.ToolCallID, transcript.Rejected, nil))
			}
		}
	}
	return denials
}
