package transcript

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/nesting"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// MostTokens bounds a count, to keep sums of them far from overflow.
const MostTokens = 1 << 40

var eventTypes = []string{
	string(Message), string(ActionCalled), string(ActionResult), string(SubagentCalled),
	string(SubagentCompleted), string(InputRequested), string(Thinking), string(Compaction), string(Error),
}

// Validate refuses anything but the nine types.
func (t EventType) Validate() error {
	if slices.Contains(eventTypes, string(t)) {
		return nil
	}
	return fmt.Errorf("there is no event type %.80q; %s", t, fault.Suggest(string(t), eventTypes))
}

// Validate returns an agent error for a turn that cannot be graded as it stands.
func (t Turn) Validate() error {
	if err := t.validate(); err != nil {
		return fault.New(fault.Agent, "the agent's turn is not valid: %w", err).
			WithHint("docs/agents.md describes a turn and its events")
	}
	return nil
}

func (t Turn) validate() error {
	if err := oneOf("status", t.Status, Completed, Failed, Waiting); err != nil {
		return err
	}
	for i := range t.Events {
		if err := t.Events[i].validate(); err != nil {
			return fmt.Errorf("events[%d]: %w", i, err)
		}
	}
	return errors.Join(validJSON("data", t.Data), t.Usage.validate())
}

func (e *Event) validate() error {
	if err := errors.Join(e.Type.Validate(), validJSON("input", e.Input), validJSON("output", e.Output)); err != nil {
		return err
	}
	switch e.Type {
	case Message:
		return oneOf("role", e.Role, Assistant, User)
	case ActionCalled, SubagentCalled:
		return errors.Join(present("callId", e.CallID), present("name", e.Name))
	case ActionResult:
		return errors.Join(present("callId", e.CallID), oneOf("status", e.Status, Completed, Failed, Rejected))
	case SubagentCompleted:
		return errors.Join(present("callId", e.CallID), oneOf("status", e.Status, Completed, Failed))
	case InputRequested:
		return e.Request.validate()
	}
	return nil
}

func (r *InputRequest) validate() error {
	if r == nil {
		return errors.New("request is missing")
	}
	for i, option := range r.Options {
		if option.ID == "" {
			return fmt.Errorf("request.options[%d].id is missing", i)
		}
	}
	return validJSON("request.input", r.Input)
}

func (u *Usage) validate() error {
	if u == nil {
		return nil
	}
	for _, count := range []int64{u.InputTokens, u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens, u.ReasoningTokens, u.Requests} {
		if count < 0 || count > MostTokens {
			return fmt.Errorf("usage has a count of %d", count)
		}
	}
	if cost := u.CostUSD; cost != nil && (math.IsNaN(*cost) || *cost < 0 || *cost > MostTokens) {
		return fmt.Errorf("usage.costUSD is %v", *cost)
	}
	return nil
}

func present(key, value string) error {
	if value == "" {
		return fmt.Errorf("%s is missing", key)
	}
	return nil
}

func oneOf[T ~string](key string, value T, valid ...T) error {
	if slices.Contains(valid, value) {
		return nil
	}
	return fmt.Errorf("%s is %.80q, but must be one of %q", key, value, slices.Clone(valid))
}

func validJSON(key string, value wire.Raw) error {
	if value == nil {
		return nil
	}
	if err := nesting.Check(value); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	if !value.IsValid(wire.Options) {
		return fmt.Errorf("%s is not JSON", key)
	}
	return nil
}
