package cluster

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/config"
	"github.com/wasmeval/wasmeval/engine/meter"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

// offer is all that a worker's operator lets a run use.
type offer struct {
	options engine.Options
	models  []string
	// most holds the limits, grants, budget and token ceiling.
	most *config.Setup
}

func newOffer(options engine.Options, models []string) (*offer, error) {
	for _, word := range options.Agents {
		if _, err := options.Config.FindAgent(word, options.Dir); err != nil {
			return nil, err
		}
	}
	most, err := options.Config.ResolveGrading(options.Request)
	if err != nil {
		return nil, err
	}
	// A run that names its grants has just those, not the config's as well.
	withoutGrants := *options.Config
	withoutGrants.Allow, options.Config = nil, &withoutGrants
	return &offer{options, models, most}, nil
}

// plan is the only way from a job to the engine.
func (o *offer) plan(asked *job, loaded *pack.Pack) (preview *engine.Preview, options engine.Options, err error) {
	request, header := asked.Request, asked.Header
	if header != nil {
		request.Limits, request.Allow = header.Limits, header.Grants
	}
	options = o.options
	if options.Request, err = o.vet(request); err != nil {
		return nil, options, err
	}
	switch {
	case header == nil:
		preview, err = engine.Plan(loaded, options)
	case header.Meter != meter.Version:
		err = fault.New(fault.Usage, "the run was begun by wasmeval %s, which counts fuel differently from this %s", header.Wasmeval, engine.Version()).
			WithHint("give every worker the same version")
	default:
		vetted := *header
		// A limit that is left out would stand for its default, which may be higher.
		vetted.Limits = maps.Clone(o.most.Limits)
		maps.Copy(vetted.Limits, header.Limits)
		preview, err = engine.PlanAgain(loaded, vetted, options)
	}
	if err == nil {
		err = preview.Permitted(loaded)
	}
	return preview, options, err
}

// vet starts from the worker's own request, so that whatever it does not copy is not the submitter's to set.
func (o *offer) vet(asked config.Request) (config.Request, error) {
	request, settings := o.options.Request, o.options.Config
	request.Experiment, request.ReasoningEffort, request.Flags = asked.Experiment, asked.ReasoningEffort, asked.Flags
	request.Selection, request.Runs, request.Seed = asked.Selection, asked.Runs, asked.Seed
	request.Strict, request.EarlyExit = asked.Strict, asked.EarlyExit

	var err error
	if len(asked.Agents) > 0 || asked.Experiment != "" {
		request.Agents = make([]string, len(asked.Agents))
	}
	agents := slices.Concat([]string{"echo", "demo", settings.Agent}, o.options.Agents, slices.Sorted(maps.Keys(settings.Agents)))
	for i, word := range asked.Agents {
		if request.Agents[i], err = choose("agent", word, agents); err != nil {
			return request, err
		}
	}
	if asked.Judge != "" {
		judges := slices.Concat([]string{config.SkipJudge, settings.Judge, o.options.Judge}, slices.Sorted(maps.Keys(settings.Judges)))
		if request.Judge, err = choose("judge", asked.Judge, judges); err != nil {
			return request, err
		}
	}
	if asked.Model != "" {
		if request.Model, err = choose("model", asked.Model, o.models); err != nil {
			return request, err
		}
	}

	if request.Allow = asked.Allow; len(asked.Allow) == 0 {
		request.Allow = o.most.Grants
	}
	request.Limits = maps.Clone(o.most.Limits)
	maps.Copy(request.Limits, asked.Limits)
	request.BudgetUSD, request.MaxTokens = cmp.Or(asked.BudgetUSD, o.most.Spend.BudgetUSD), cmp.Or(asked.MaxTokens, o.most.Spend.MaxTokens)
	return request, o.covers(request)
}

// choose matches a word without its credentials, which only the worker has.
func choose(role, word string, offered []string) (string, error) {
	var names []string
	for _, own := range offered {
		if own == "" {
			continue
		}
		if agent.SafeSpec(own) == word {
			return own, nil
		}
		names = append(names, agent.SafeSpec(own))
	}
	return "", fault.New(fault.Denied, "the %s %q is not offered", role, word).
		WithHint("the worker offers %s; its operator can add one with --%s", cmp.Or(strings.Join(names, ", "), "none"), role)
}

func (o *offer) covers(request config.Request) error {
	refuse := func(format string, args ...any) error {
		return fault.New(fault.Denied, "the run asks for "+format+", which is more than is offered", args...).
			WithHint("ask for less, or start the workers with "+format, args...)
	}
	for _, capability := range request.Allow {
		if !o.most.Grants.Has(capability) {
			return refuse("--allow %s", capability)
		}
	}
	for _, name := range limits.Names() {
		if value := request.Limits.Get(name); value > o.most.Limits.Get(name) {
			return refuse("%s", name.Flag(value))
		}
	}
	switch most := o.most.Spend; {
	case most.BudgetUSD > 0 && request.BudgetUSD > most.BudgetUSD:
		return refuse("--budget %g", request.BudgetUSD)
	case request.MaxTokens > most.MaxTokens:
		return refuse("--max-tokens %d", request.MaxTokens)
	}
	return nil
}

// cap keeps a lease within what is offered to a run that has spent some here already.
func (o *offer) cap(lease, spent store.Spent) store.Spent {
	most := o.most.Spend
	lease.Tokens = max(min(lease.Tokens, most.MaxTokens-spent.Tokens), 1)
	if most.BudgetUSD > 0 {
		lease.USD = max(min(lease.USD, most.BudgetUSD-spent.USD), math.SmallestNonzeroFloat64)
	}
	return lease
}
