package eval

import (
	"time"

	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/codec"
	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/host"
)

// scope is what a session and a turn have in common.
type scope struct {
	session, turn int
	isTurn        bool
}

func (s *scope) identify(o codec.Object) codec.Object {
	if o = o.Int("session", s.session); s.isTurn {
		return o.Int("turn", s.turn)
	}
	return o
}

func (s *scope) request(op string) codec.Object { return s.identify(request(op)) }

func (s *scope) read(field string) JSON {
	return call(host.Send, s.request("read").Text("field", field)).Get("value")
}

// Events returns the events so far. A session's include the user's messages.
func (s *scope) Events() []Event { return decoded[[]Event](s.read("events")) }

// ToolCalls returns the tool calls so far.
func (s *scope) ToolCalls() []ToolCall { return decoded[[]ToolCall](s.read("toolCalls")) }

// Usage returns the tokens used so far, or nil for a turn that reported none.
func (s *scope) Usage() *Usage { return decoded[*Usage](s.read("usage")) }

func (s *scope) assertion(name string) codec.Object {
	return s.request("scope").Text("assertion", name)
}

func (s *scope) matching(assertion, name string, conditions []Condition) codec.Object {
	message := s.assertion(assertion).Text("name", name)
	if len(conditions) == 0 {
		return message
	}
	return message.Object("match", func(o codec.Object) codec.Object {
		for _, apply := range conditions {
			o = apply(o)
		}
		return o
	})
}

// Condition narrows the calls or events that an assertion counts.
type Condition func(codec.Object) codec.Object

// Times asks for an exact number of matches, rather than at least one.
func Times(count int) Condition {
	return func(o codec.Object) codec.Object { return o.Int("count", count) }
}

// WithInput matches a tool's input against a pattern: an [Object], a value, a [Regex] or a [Where].
func WithInput(pattern any) Condition {
	return func(o codec.Object) codec.Object { return o.Value("input", pattern) }
}

// WithStatus matches a call's status.
func WithStatus(status Status) Condition {
	return func(o codec.Object) codec.Object { return o.Text("status", string(status)) }
}

// WithRemoteURL matches a subagent's URL against a string or a pattern.
func WithRemoteURL(pattern any) Condition {
	return func(o codec.Object) codec.Object { return o.Value("remoteUrl", pattern) }
}

// Succeeded asserts that there was a turn, that none failed, and that the last completed.
func (s *scope) Succeeded() Assertion {
	return record(host.Check, s.assertion("succeeded"), caller(&s))
}

// Parked asserts that the agent is now waiting for a person.
func (s *scope) Parked() Assertion { return record(host.Check, s.assertion("parked"), caller(&s)) }

// MessageIncludes asserts that the assistant's messages have a substring or match a pattern.
func (s *scope) MessageIncludes(pattern any) Assertion {
	return record(host.Check, s.assertion("messageIncludes").Value("pattern", pattern), caller(&s))
}

// CalledTool asserts that a tool was called, by its canonical or its own name.
func (s *scope) CalledTool(name string, conditions ...Condition) Assertion {
	return record(host.Check, s.matching("calledTool", name, conditions), caller(&s))
}

// NotCalledTool asserts that no call matches.
func (s *scope) NotCalledTool(name string, conditions ...Condition) Assertion {
	return record(host.Check, s.matching("notCalledTool", name, conditions), caller(&s))
}

// CalledSubagent asserts that a subagent was called.
func (s *scope) CalledSubagent(name string, conditions ...Condition) Assertion {
	return record(host.Check, s.matching("calledSubagent", name, conditions), caller(&s))
}

// LoadedSkill asserts that a skill was loaded.
func (s *scope) LoadedSkill(name string) Assertion {
	return record(host.Check, s.matching("loadedSkill", name, nil), caller(&s))
}

// ToolOrder asserts that these tools were called in this order, perhaps among others.
func (s *scope) ToolOrder(names ...string) Assertion {
	return record(host.Check, s.assertion("toolOrder").JSON("names", names), caller(&s))
}

// UsedNoTools asserts that no tool was called.
func (s *scope) UsedNoTools() Assertion {
	return record(host.Check, s.assertion("usedNoTools"), caller(&s))
}

// MaxToolCalls asserts that there were at most this many tool calls.
func (s *scope) MaxToolCalls(limit int) Assertion {
	return record(host.Check, s.assertion("maxToolCalls").Int("limit", limit), caller(&s))
}

// NoFailedActions asserts that no tool or subagent call failed.
func (s *scope) NoFailedActions() Assertion {
	return record(host.Check, s.assertion("noFailedActions"), caller(&s))
}

// Event asserts that there was an event of this type.
func (s *scope) Event(eventType string, conditions ...Condition) Assertion {
	return record(host.Check, s.matching("event", eventType, conditions), caller(&s))
}

// NotEvent asserts that there was no event of this type.
func (s *scope) NotEvent(eventType string) Assertion {
	return record(host.Check, s.matching("notEvent", eventType, nil), caller(&s))
}

// EventOrder asserts that events of these types came in this order, perhaps among others.
func (s *scope) EventOrder(eventTypes ...string) Assertion {
	return record(host.Check, s.assertion("eventOrder").JSON("names", eventTypes), caller(&s))
}

// EventsSatisfy asserts that a predicate accepts the events.
func (s *scope) EventsSatisfy(label string, accepts func([]Event) bool) Assertion {
	pattern := Predicate{accepts: func(events JSON) bool { return accepts(decoded[[]Event](events)) }}
	return record(host.Check, s.matching("eventsSatisfy", label, nil).Value("pattern", pattern), caller(&s))
}

// MaxTokens asserts a limit on input and output tokens together.
func (s *scope) MaxTokens(limit int) Assertion {
	return record(host.Check, s.assertion("maxTokens").Int("limit", limit), caller(&s))
}

// MaxCost asserts a limit on cost, in US dollars.
func (s *scope) MaxCost(limit float64) Assertion {
	return record(host.Check, s.assertion("maxCost").JSON("limit", limit), caller(&s))
}

// MaxDuration asserts a limit on the time that the agent took, by the host's clock.
func (s *scope) MaxDuration(limit time.Duration) Assertion {
	return record(host.Check, s.assertion("maxDuration").JSON("limit", float64(limit)/float64(time.Millisecond)), caller(&s))
}
