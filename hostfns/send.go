package hostfns

import (
	"context"
	"crypto/rand"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/check"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/sandbox"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const fuelPerEvent = 250

type sendRequest struct {
	Op       string        `json:"op"`
	Session  int           `json:"session"`
	Wait     bool          `json:"wait"`
	Text     string        `json:"text"`
	Files    []string      `json:"files"`
	Schema   wire.Raw      `json:"schema"`
	Answers  []answer      `json:"answers"`
	OptionID string        `json:"optionId"`
	Filter   *check.Filter `json:"filter"`
	Turn     *int          `json:"turn"`
	Field    string        `json:"field"`
}

// session is one conversation with the agent.
type session struct {
	check.Session
	number int
	// live is made for the first send that is not answered from a record.
	live agent.Session
	// unanswered is the send that is under way, or that ended without a turn.
	unanswered *transcript.Input
}

// Session ids are for agents alone: no reply or record holds one.
var (
	sessionIDPrefix = sync.OnceValue(func() string { return strings.ToLower(rand.Text()) + "-" })
	sessionsOpened  atomic.Int64
)

func (a *Attempt) session(number int) *session {
	if len(a.sessions) > 0 && a.sessions[0].number == number {
		return a.sessions[0]
	}
	if known := a.byNumber[number]; known != nil {
		return known
	}
	opened := &session{number: number}
	if len(a.sessions) == 1 {
		a.byNumber = map[int]*session{}
	}
	if a.byNumber != nil {
		a.byNumber[number] = opened
	}
	a.sessions = append(a.sessions, opened)
	return opened
}

// scope returns one turn or, if turn is nil, the session as it now stands.
func (s *session) scope(turn *int) (check.Scope, error) {
	switch {
	case turn == nil:
		return check.Scope{Turns: s.Turns, Whole: true}, nil
	case *turn < 0 || *turn >= len(s.Turns):
		return check.Scope{}, fault.New(fault.Guest, "session %d has no turn %d", s.number, *turn).WithHint("await the send first")
	}
	return check.Scope{Turns: s.Turns[*turn : *turn+1]}, nil
}

func (a *Attempt) serveSend(request []byte) ([]byte, error) {
	var r sendRequest
	if err := a.decode(request, &r); err != nil {
		return nil, err
	}
	s := a.session(r.Session)
	switch r.Op {
	case "read":
		return a.read(s, r.Turn, r.Field)
	case "request":
		return a.findRequest(s, r.Filter)
	case "send", "respond", "respondAll":
		return a.send(s, &r)
	}
	return nil, check.Unknown("send operation", r.Op, "send", "respond", "respondAll", "request", "read")
}

func (a *Attempt) send(s *session, r *sendRequest) ([]byte, error) {
	switch {
	case a.failure != nil:
		return nil, a.failure
	case s.unanswered != nil:
		return nil, fault.New(fault.Guest, "a session takes one turn at a time").
			WithHint("await the earlier send, or open a new session for each send that overlaps")
	case a.sends >= a.config.Limits.Get(limits.Sends):
		return nil, a.config.Limits.Exceeded(limits.Sends)
	}
	input, err := a.input(s, r)
	if err != nil {
		return nil, err
	}
	if a.sends == 0 {
		if err := a.beforeFirstSend(); err != nil {
			return nil, err
		}
	}
	a.sends++
	s.unanswered = input
	return a.begin(operation{session: s, effect: &effect{
		Effect: record.Effect{Kind: record.SendEffect, Session: s.number, Input: input},
		work:   func(ctx context.Context, e *record.Effect) error { return a.askAgent(ctx, s, e) },
	}}, r.Wait)
}

func (a *Attempt) input(s *session, r *sendRequest) (*transcript.Input, error) {
	input := &transcript.Input{Text: r.Text}
	if r.Op != "send" {
		if err := a.answerRequests(s, r, input); err != nil {
			return nil, err
		}
	}
	if kind := r.Schema.Kind(); kind == '{' {
		input.Schema = wire.Raw(formatted(r.Schema))
	} else if r.Schema != nil && kind != 'n' {
		return nil, fault.New(fault.Guest, "a send's schema must be a JSON Schema object")
	}
	for _, name := range r.Files {
		data, err := a.openAsset(name)
		if err != nil {
			return nil, err
		}
		input.Files = append(input.Files, transcript.File{Filename: path.Base(name), MimeType: mimeType(name), Data: data})
	}
	return input, nil
}

// mimeType has a table of its own, as the system's differs from one host to another.
func mimeType(name string) string {
	switch extension := strings.ToLower(path.Ext(name)); extension {
	case ".png", ".jpeg", ".gif", ".webp":
		return "image/" + extension[1:]
	case ".jpg":
		return "image/jpeg"
	case ".pdf":
		return "application/pdf"
	}
	return "application/octet-stream"
}

// askAgent may run on a goroutine of its own.
func (a *Attempt) askAgent(ctx context.Context, s *session, e *record.Effect) error {
	if s.live == nil {
		s.live = a.config.Agent.NewSession(agent.SessionOptions{
			ID: sessionIDPrefix() + strconv.FormatInt(sessionsOpened.Add(1), 10),
			Sandbox: func(ctx context.Context) (sandbox.Sandbox, error) {
				box, err := a.liveSandbox(ctx)
				if err == nil {
					a.agentUsedSandbox.Store(true)
				}
				return box, err
			},
		})
	}
	turn, err := s.live.Send(ctx, *e.Input)
	e.Sandbox = a.agentUsedSandbox.Load()
	if err != nil {
		return err
	}
	if err := turn.Validate(); err != nil {
		return err
	}
	e.Turn, err = asJournaled(&turn)
	return err
}

// addTurn takes an awaited turn into its session, and replies with it.
func (a *Attempt) addTurn(s *session, e *effect) ([]byte, error) {
	if err := a.config.Tank.Charge(uint64(len(e.Turn.Events)*fuelPerEvent + turnSize(e.Turn))); err != nil {
		return nil, err
	}
	turn := s.Add(e.Input.Text, e.Turn, e.DurationMs)
	s.unanswered = nil
	out := strconv.AppendInt(slices.Grow(a.openReply("turn"), len(turn.Message())+entryBytes), int64(len(s.Turns)-1), 10)
	out = wire.AppendString(append(out, `,"status":`...), turn.Status)
	out = wire.AppendString(append(out, `,"message":`...), turn.Message())
	if turn.Status == transcript.Failed {
		out = wire.AppendString(append(out, `,"failure":`...), turn.Failure())
	}
	a.reply = append(out, '}')
	return a.reply, nil
}

func (a *Attempt) read(s *session, turn *int, field string) ([]byte, error) {
	scope, err := s.scope(turn)
	if err == nil {
		err = a.config.Tank.Charge(uint64(len(scope.Turns)) * fuelPerEvent)
	}
	if err != nil {
		return nil, err
	}
	scorer := a.scorer()
	var value any
	switch {
	case field == "events":
		value = scorer.Events(scope)
	case field == "toolCalls":
		value = scorer.ToolCalls(scope)
	case turn != nil:
		value, err = turnField(scope.Turns[0], field)
	default:
		value, err = sessionField(scope, field)
	}
	switch {
	case err != nil:
		return nil, err
	case scorer.Err() != nil:
		return nil, scorer.Err()
	case value == nil:
		return emptyReply, nil
	}
	return a.valueReply("value", value)
}

func turnField(turn *check.Turn, field string) (value any, err error) {
	switch {
	case field == "data" && turn.Data != nil:
		value = turn.Data
	case field == "usage" && turn.Usage != nil:
		value = turn.Usage
	case field != "data" && field != "usage":
		err = check.Unknown("field of a turn", field, "events", "toolCalls", "data", "usage")
	}
	return value, err
}

func sessionField(scope check.Scope, field string) (value any, err error) {
	switch field {
	case "usage":
		if usage := scope.Usage(); usage != nil {
			return usage, nil
		}
		return transcript.Usage{}, nil
	case "reply":
		if len(scope.Turns) == 0 {
			return "", nil
		}
		return scope.Turns[len(scope.Turns)-1].Message(), nil
	case "sessionId":
		if at := slices.IndexFunc(scope.Turns, func(turn *check.Turn) bool { return turn.SessionID != "" }); at >= 0 {
			value = scope.Turns[at].SessionID
		}
		return value, nil
	}
	return nil, check.Unknown("field of a session", field, "events", "toolCalls", "usage", "reply", "sessionId")
}
