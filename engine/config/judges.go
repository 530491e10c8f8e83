package config

import (
	"cmp"
	"maps"
	"slices"

	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/judge"
)

// SkipJudge, given as the judge, skips every attempt that calls one.
const SkipJudge = "skip"

// FindJudge looks up a name or a spec.
func (c *Config) FindJudge(word string) (judge.Config, error) {
	if named, found := c.Judges[word]; found {
		return named, nil
	}
	if (agent.Config{Spec: word}).IsModel() {
		return judge.Config{Spec: word}, nil
	}
	hint := "give openai:MODEL, responses:MODEL, anthropic:MODEL, " + SkipJudge + ", or a name from a trusted " + FileName
	if near := fault.DidYouMean(word, slices.Collect(maps.Keys(c.Judges))); near != "" {
		hint = near
	}
	return judge.Config{}, fault.New(fault.Usage, "%q is not a judge", agent.SafeSpec(word)).WithHint("%s", hint)
}

func (c *Config) resolveJudges(setup *Setup, requested string) error {
	chosen := cmp.Or(requested, c.Judge)
	setup.JudgeSources = map[string]judge.Config{}
	if setup.SkipJudges = chosen == SkipJudge; setup.SkipJudges {
		return nil
	}
	for name, source := range c.Judges {
		if source.Selectable {
			setup.JudgeSources[name] = source
		}
	}
	if chosen != "" {
		source, err := c.FindJudge(chosen)
		if err != nil {
			return err
		}
		setup.JudgeSources[chosen], setup.defaultJudge, setup.judgeForced = source, chosen, requested != ""
	}
	for _, name := range slices.Sorted(maps.Keys(setup.JudgeSources)) {
		public := setup.JudgeSources[name]
		public.BaseURL, public.Headers, public.StallTimeout = agent.SafeSpec(public.BaseURL), nil, ""
		mark, err := fingerprint([]any{public, name == chosen}, "")
		if err != nil {
			return err
		}
		model := agent.Config{Spec: public.Spec}.ModelName()
		setup.Judges = append(setup.Judges, store.Subject{Name: name, Spec: public.Spec, Model: model, ReasoningEffort: public.ReasoningEffort, Fingerprint: mark})
	}
	return nil
}

// ChooseJudge returns the name of the judge for an eval that asks for one by
// name or model, or for none. The operator's --judge stands in for any that the
// config does not offer.
func (s *Setup) ChooseJudge(wanted string) (string, error) {
	if _, offered := s.JudgeSources[wanted]; offered {
		return wanted, nil
	}
	if at := slices.IndexFunc(s.Judges, func(offered store.Subject) bool { return offered.Model == wanted }); at >= 0 && wanted != "" {
		return s.Judges[at].Name, nil
	}
	switch {
	case s.SkipJudges:
		return "", fault.New(fault.Judge, "judges were skipped")
	case s.defaultJudge != "" && (wanted == "" || s.judgeForced):
		return s.defaultJudge, nil
	case wanted == "":
		return "", fault.New(fault.Judge, "a judge is needed, and none was given").
			WithHint("name one, such as --judge openai:MODEL, or skip judged attempts with --judge %s", SkipJudge)
	}
	return "", fault.New(fault.Judge, "the judge %.100q is asked for, and the config does not offer it", wanted).
		WithHint("choose one with --judge, or define it in a trusted %s with `selectable: true`", FileName)
}
