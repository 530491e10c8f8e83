package hostfns

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/wasmeval/wasmeval/hostfns/check"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// storedEffects finds an earlier attempt's effects by what was asked and when,
// for a pack that may since have been edited.
type storedEffects struct {
	byKey map[effectKey][]*record.Effect
	now   history
	// agentUsedSandbox means that a new sandbox could not be made to match the old.
	agentUsedSandbox bool
	// skipped is the sandbox work whose stored reply was used instead.
	skipped []func(context.Context, *record.Effect) error
	// catchUp does the skipped work, once. It is nil until the sandbox is needed live.
	catchUp func(context.Context) error
}

// effectKey is equal for two effects when one's outcome is true of the other.
type effectKey struct {
	kind record.EffectKind
	// session and position place a send. For the sandbox, position counts the changes before it.
	session, position int
	request           string
}

// history counts what has gone before an effect.
type history struct {
	turns          map[int]int
	sandboxChanges int
	// agentActs is set if a send may change the sandbox.
	agentActs bool
}

// recall gives an effect its stored outcome in place of its work, unless it is to run live.
func (a *Attempt) recall(e *effect) {
	var stored *record.Effect
	if a.config.Rescore {
		var live bool
		if stored, live = a.findForRescore(e); live {
			return
		}
	} else if all, next := a.config.Recorded.Evidence.Effects, len(a.effects); next < len(all) {
		stored = &all[next]
	}
	e.work = nil
	if err := mismatch(&e.Effect, stored); err != nil {
		e.Error = err.WithHint("run the eval again to get an answer to what it asks now")
		return
	}
	e.Turn, e.Reply, e.Error, e.Sandbox, e.DurationMs = stored.Turn, stored.Reply, stored.Error, stored.Sandbox, stored.DurationMs
}

// mismatch says why a stored effect, which may come from anyone, cannot answer the one asked.
func mismatch(asked, stored *record.Effect) *fault.Error {
	switch {
	case asked.Kind == record.SendEffect && (stored == nil || stored.Kind != asked.Kind || stored.Session != asked.Session || stored.Input == nil):
		return fault.New(fault.Diverged, "the stored attempt has no turn for %q", check.Shorten(asked.Input.Text, longestLabel))
	case asked.Kind == record.SendEffect && asked.Input.Text != stored.Input.Text:
		return fault.New(fault.Diverged, "the eval sends %q, but the stored turn answers %q",
			check.Shorten(asked.Input.Text, longestLabel), check.Shorten(stored.Input.Text, longestLabel))
	case asked.Kind == record.SendEffect && !sameInput(asked.Input, stored.Input):
		return fault.New(fault.Diverged, "the files, answers or schema sent with %q are not the stored ones", check.Shorten(asked.Input.Text, longestLabel))
	case stored == nil || stored.Kind != asked.Kind || !bytes.Equal(asked.Request, stored.Request) && formatted(asked.Request) != formatted(stored.Request):
		return fault.New(fault.Diverged, "the stored attempt has no answer to the %s request %s", asked.Kind, check.Shorten(formatted(asked.Request), longestLabel))
	case !isWhole(stored):
		return fault.New(fault.Diverged, "the stored %s effect is damaged", asked.Kind)
	}
	return nil
}

func isWhole(stored *record.Effect) bool {
	if stored.Turn != nil {
		return stored.Kind == record.SendEffect && stored.Turn.Validate() == nil
	}
	return stored.Error != nil || stored.Kind != record.SendEffect && bytes.HasPrefix(stored.Reply, []byte("{")) && bytes.HasSuffix(stored.Reply, []byte("}"))
}

func sameInput(a, b *transcript.Input) bool {
	return slices.Equal(a.Responses, b.Responses) && (a.Schema == nil && b.Schema == nil || formatted(a.Schema) == formatted(b.Schema)) &&
		slices.EqualFunc(a.Files, b.Files, func(x, y transcript.File) bool {
			return x.Filename == y.Filename && x.MimeType == y.MimeType && bytes.Equal(x.Data, y.Data)
		})
}

// formatted is JSON as the journal writes it.
func formatted(json wire.Raw) string {
	written, err := wire.Marshal(json)
	if err != nil {
		return string(json)
	}
	return string(written)
}

func indexEffects(effects []record.Effect) *storedEffects {
	agentActs := slices.ContainsFunc(effects, func(e record.Effect) bool { return e.Sandbox })
	then := history{turns: map[int]int{}, agentActs: agentActs}
	stored := &storedEffects{
		byKey:            map[effectKey][]*record.Effect{},
		now:              history{turns: map[int]int{}, agentActs: agentActs},
		agentUsedSandbox: agentActs,
	}
	for i := range effects {
		key := then.advance(&effects[i])
		stored.byKey[key] = append(stored.byKey[key], &effects[i])
	}
	return stored
}

// advance returns an effect's key, and counts it.
func (h *history) advance(e *record.Effect) effectKey {
	key := effectKey{kind: e.Kind}
	switch e.Kind {
	case record.SendEffect:
		key.session, key.position = e.Session, h.turns[e.Session]
		h.turns[e.Session]++
		if h.agentActs {
			h.sandboxChanges++
		}
	case record.SandboxEffect:
		key.position, key.request = h.sandboxChanges, formatted(e.Request)
		if !onlyReads(e.Request) {
			h.sandboxChanges++
		}
	default:
		key.request = formatted(e.Request)
	}
	return key
}

func onlyReads(request wire.Raw) bool {
	var header struct {
		Op string `json:"op"`
	}
	return wire.Unmarshal(request, &header) == nil && slices.Contains([]string{"read", "exists", "sources", "changes"}, header.Op)
}

func (a *Attempt) findForRescore(e *effect) (stored *record.Effect, live bool) {
	if a.stored == nil {
		a.stored = indexEffects(a.config.Recorded.Evidence.Effects)
	}
	s := a.stored
	key := s.now.advance(&e.Effect)
	if candidates := s.byKey[key]; len(candidates) > 0 {
		// Equal requests get their outcomes in turn; the last serves any more.
		stored, s.byKey[key] = candidates[0], candidates[min(1, len(candidates)-1):]
	}
	switch e.Kind {
	case record.JudgeEffect:
		return stored, a.config.Judge != nil && (stored == nil || stored.Error != nil)
	case record.SandboxEffect:
		if stored != nil && s.catchUp == nil {
			s.skipped = append(s.skipped, e.work)
			return stored, false
		}
		if a.config.Sandbox != nil && !s.agentUsedSandbox {
			s.goLive(e)
			return nil, true
		}
		// After one unanswered change, no stored reply is known to hold.
		s.catchUp = func(context.Context) error { return nil }
		return nil, false
	}
	return stored, false
}

// goLive has an effect wait until a new sandbox has been through all that the stored one had.
func (s *storedEffects) goLive(e *effect) {
	if s.catchUp == nil {
		var once sync.Once
		var err error
		skipped := s.skipped
		s.catchUp = func(ctx context.Context) error {
			once.Do(func() {
				for i := 0; i < len(skipped) && err == nil; i++ {
					err = skipped[i](ctx, &record.Effect{})
				}
			})
			return err
		}
	}
	work, catchUp := e.work, s.catchUp
	e.work = func(ctx context.Context, outcome *record.Effect) error {
		if err := catchUp(ctx); err != nil {
			return err
		}
		return work(ctx, outcome)
	}
}
