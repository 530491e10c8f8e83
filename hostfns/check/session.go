package check

import (
	"bytes"
	"cmp"

	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// Call is a tool or subagent call, with its result if it has one.
type Call struct {
	CallID string `json:"callId"`
	// Name is the canonical name, and OriginalName the agent's own.
	Name         string            `json:"name"`
	OriginalName string            `json:"originalName"`
	Input        wire.Raw          `json:"input"`
	Output       wire.Raw          `json:"output,omitzero"`
	Status       transcript.Status `json:"status"`

	subagent  bool
	remoteURL string
	// serial is the call's place in its session.
	serial int
}

// Turn is an agent's turn, with what assertions need of it worked out once.
type Turn struct {
	*transcript.Turn
	// Sent is the text that the turn answers.
	Sent       string
	DurationMs float64

	messages []string
	// calls were made or answered in this turn, and stand as they did at its end.
	calls []Call
}

// Message is the turn's last message from the assistant, or "".
func (t *Turn) Message() string {
	if len(t.messages) == 0 {
		return ""
	}
	return t.messages[len(t.messages)-1]
}

type callKey struct {
	id       string
	subagent bool
}

// Session is the turns of one conversation. A turn never changes once added.
type Session struct {
	Turns []*Turn
	// latest is the most recent call under each id.
	latest    map[callKey]Call
	callCount int
}

// Add appends a valid turn.
func (s *Session) Add(sent string, turn *transcript.Turn, durationMs float64) *Turn {
	added := &Turn{Turn: turn, Sent: sent, DurationMs: durationMs, messages: turn.Messages()}
	var places map[int]int
	for i := range turn.Events {
		call, isCall := s.fold(&turn.Events[i])
		if !isCall {
			continue
		}
		if places == nil {
			places = map[int]int{}
		}
		if place, seen := places[call.serial]; seen {
			added.calls[place] = call
		} else {
			places[call.serial] = len(added.calls)
			added.calls = append(added.calls, call)
		}
	}
	s.Turns = append(s.Turns, added)
	return added
}

// fold returns the call that an event makes or answers, as it then stands.
func (s *Session) fold(event *transcript.Event) (Call, bool) {
	if !isCallEvent(event.Type) {
		return Call{}, false
	}
	key := callKey{event.CallID, event.Type == transcript.SubagentCalled || event.Type == transcript.SubagentCompleted}
	call, known := s.latest[key]
	made := event.Type == transcript.ActionCalled || event.Type == transcript.SubagentCalled
	if !known || made && !call.isRestatedBy(event) {
		call = Call{CallID: key.id, Name: transcript.UnknownTool, subagent: key.subagent, serial: s.callCount}
		s.callCount++
	}
	switch {
	case made:
		call.Name, call.OriginalName = cmp.Or(event.Tool, transcript.UnknownTool), event.Name
		call.Input, call.remoteURL, call.Status = event.Input, event.RemoteURL, transcript.Pending
	case call.Status != transcript.Failed:
		call.Output, call.Status = event.Output, event.Status
	}
	if s.latest == nil {
		s.latest = map[callKey]Call{}
	}
	s.latest[key] = call
	return call, true
}

// isRestatedBy tells a call that is announced again, as after an approval, from
// another call that reuses its id.
func (c Call) isRestatedBy(event *transcript.Event) bool {
	hadNoInput := c.Input == nil || string(c.Input) == "null" || string(c.Input) == "{}"
	return c.Status == transcript.Pending && c.OriginalName == event.Name && (hadNoInput || bytes.Equal(c.Input, event.Input))
}

func isCallEvent(t transcript.EventType) bool {
	return t == transcript.ActionCalled || t == transcript.ActionResult || t == transcript.SubagentCalled || t == transcript.SubagentCompleted
}

// Scope is what an assertion sees: a whole session, or one turn.
type Scope struct {
	Turns []*Turn
	// Whole is true for a session, whose events include what was sent.
	Whole bool
}

// size is the number of turns and events, by which work on a scope is charged.
func (c Scope) size() int {
	size := 0
	for _, turn := range c.Turns {
		size += 1 + len(turn.Events)
	}
	return size
}

// Events lists a scope's events.
func (s *Scorer) Events(scope Scope) []*transcript.Event {
	size := scope.size()
	if !s.spend(size * fuelPerStep) {
		return nil
	}
	events := make([]*transcript.Event, 0, size)
	for _, turn := range scope.Turns {
		if scope.Whole {
			events = append(events, &transcript.Event{Type: transcript.Message, Role: transcript.User, Text: turn.Sent})
		}
		for i := range turn.Events {
			events = append(events, &turn.Events[i])
		}
	}
	return events
}

// ToolCalls lists a scope's tool calls, in the order first seen.
func (s *Scorer) ToolCalls(scope Scope) []*Call { return s.calls(scope, false) }

func (s *Scorer) calls(scope Scope, subagents bool) []*Call {
	if !s.spend(scope.size() * fuelPerStep) {
		return nil
	}
	var calls []*Call
	places := map[int]int{}
	for _, turn := range scope.Turns {
		for i := range turn.calls {
			call := &turn.calls[i]
			if place, seen := places[call.serial]; seen {
				calls[place] = call
			} else if call.subagent == subagents {
				places[call.serial] = len(calls)
				calls = append(calls, call)
			}
		}
	}
	return calls
}

// Usage sums the turns that report any. The cost is unknown if some turn does not.
func (c Scope) Usage() *transcript.Usage {
	var total Tally
	for _, turn := range c.Turns {
		total.Add(turn.Usage)
	}
	return total.Sum()
}

// Tally adds up usage.
type Tally struct {
	sum     *transcript.Usage
	partial bool
}

// Add counts one exchange. Its usage is nil if it reported none.
func (t *Tally) Add(usage *transcript.Usage) {
	t.sum, t.partial = t.sum.Plus(usage), t.partial || usage == nil
}

// Sum is nil if nothing was reported, and has no cost if only a part was.
func (t *Tally) Sum() *transcript.Usage {
	if t.sum != nil && t.partial {
		t.sum.CostUSD, t.sum.CostEstimated = nil, false
	}
	return t.sum
}

// Conversation writes a scope as "role: text" lines.
func (s *Scorer) Conversation(scope Scope) string {
	var lines []byte
	add := func(role, said string) {
		if s.spend(fuelPerStep + len(said)*FuelPerByte) {
			lines = append(append(append(append(lines, role...), ": "...), said...), '\n')
		}
	}
	for _, turn := range scope.Turns {
		add(transcript.User, turn.Sent)
		for _, message := range turn.messages {
			add(transcript.Assistant, message)
		}
	}
	return string(bytes.TrimSuffix(lines, []byte("\n")))
}
