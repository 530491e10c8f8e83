package eval

import (
	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/codec"
	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/host"
)

// Session is one conversation with the agent. Its assertions are scored at the
// end of the attempt, so they also see later turns.
type Session struct{ scope }

// Turn is the agent's answer to one input. Its assertions see that turn alone.
type Turn struct {
	scope

	Status Status
	// Message is the turn's last assistant message.
	Message string

	failure string
}

// SendOption adds to what is sent.
type SendOption func(codec.Object) codec.Object

// WithFiles attaches project files.
func WithFiles(paths ...string) SendOption {
	return func(o codec.Object) codec.Object { return o.JSON("files", paths) }
}

// WithSchema asks for structured output, which [Turn.Data] returns.
func WithSchema(schema JSON) SendOption {
	return func(o codec.Object) codec.Object { return o.JSON("schema", schema) }
}

// Send takes a turn.
func (s *Session) Send(text string, options ...SendOption) *Turn {
	message := s.request("send").Text("text", text)
	for _, apply := range options {
		message = apply(message)
	}
	return s.takeTurn(message)
}

// SendFile takes a turn with a project file attached.
func (s *Session) SendFile(path, text string) *Turn { return s.Send(text, WithFiles(path)) }

// lastTurn is a copy, so that its message stays the one that the host has.
var lastTurn Turn

func (s *Session) takeTurn(message codec.Object) *Turn {
	turn := &Turn{scope: scope{session: s.session, isTurn: true}}
	for key, value := range callSlow(host.Send, message).Members() {
		switch key {
		case "turn":
			turn.turn = value.Int()
		case "status":
			turn.Status = Status(value.Text())
		case "message":
			turn.Message = value.Text()
		case "failure":
			turn.failure = value.Text()
		}
	}
	lastTurn = *turn
	return turn
}

// Reply is the last assistant message of the latest turn.
func (s *Session) Reply() string { return s.read("reply").Text() }

// SessionID is the agent's own name for the session, if it has one.
func (s *Session) SessionID() string { return s.read("sessionId").Text() }

// InputFilter picks a pending input request. Fields that are set must all match.
type InputFilter struct {
	// These are exact strings, or patterns such as a [Regex].
	ID      any `json:"id,omitzero"`
	Prompt  any `json:"prompt,omitzero"`
	Display any `json:"display,omitzero"`
	Action  any `json:"action,omitzero"`
	// OptionIDs must all be offered.
	OptionIDs []string `json:"optionIds,omitzero"`
	// Input lists keys of the request's input, with their values.
	Input Object `json:"input,omitzero"`
}

// RequireInputRequest returns the pending request that matches. Unless exactly
// one does, it ends the attempt as errored.
func (s *Session) RequireInputRequest(filter InputFilter) InputRequest {
	return decoded[InputRequest](call(host.Send, s.request("request").Value("filter", filter)).Get("request"))
}

// Answer answers one input request.
type Answer struct {
	RequestID string `json:"requestId"`
	OptionID  string `json:"optionId,omitzero"`
	Text      string `json:"text,omitzero"`
}

// Choose answers the request with one of its options.
func (r InputRequest) Choose(optionID string) Answer {
	return Answer{RequestID: r.ID, OptionID: optionID}
}

// Say answers the request with text.
func (r InputRequest) Say(text string) Answer { return Answer{RequestID: r.ID, Text: text} }

// Respond answers the pending requests in order, each with an option's id or else with text.
func (s *Session) Respond(answers ...string) *Turn {
	return s.takeTurn(s.request("respond").JSON("answers", answers))
}

// RespondTo answers particular requests.
func (s *Session) RespondTo(answers ...Answer) *Turn {
	return s.takeTurn(s.request("respond").JSON("answers", answers))
}

// RespondAll chooses the same option for every pending request.
func (s *Session) RespondAll(optionID string) *Turn {
	return s.takeTurn(s.request("respondAll").Text("optionId", optionID))
}

// ExpectOK ends the attempt as errored if the turn failed.
func (t *Turn) ExpectOK() *Turn {
	if t.Status == Failed {
		abort("the turn failed: " + t.failure)
	}
	return t
}

// Data is the turn's structured output.
func (t *Turn) Data() JSON { return t.read("data") }

// OutputEquals asserts that the structured output equals a value.
func (t *Turn) OutputEquals(expected any) Assertion { return t.output(Equals(expected), caller(&t)) }

// OutputMatches scores the structured output.
func (t *Turn) OutputMatches(matcher Matcher) Assertion { return t.output(matcher, caller(&t)) }

func (t *Turn) output(matcher Matcher, loc string) Assertion {
	var data JSON
	if matcher.isOwn() {
		data = t.Data()
	}
	return record(host.Check, matcher.apply(request("value").Object("data", t.identify), data), loc)
}
