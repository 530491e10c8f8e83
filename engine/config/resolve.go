package config

import (
	"cmp"
	"maps"
	"math"
	"runtime"
	"slices"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/judge"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/sandbox"
	"github.com/wasmeval/wasmeval/hostfns/spend"
)

const (
	defaultConcurrency = 16
	maxConcurrency     = 10_000
	maxRetries         = 100
)

// Request is what the operator asks of one run. Whatever is set overrides the config.
type Request struct {
	// Agents are specs, or names from Custom or the config.
	Agents []string `json:"agents,omitempty"`
	// Custom holds agents written in Go. The caller closes them.
	Custom map[string]agent.Agent `json:"-"`
	// Judge is a spec, a name from the config, or "skip" to skip the attempts that call one.
	Judge           string         `json:"judge,omitempty"`
	Experiment      string         `json:"experiment,omitempty"`
	Model           string         `json:"model,omitempty"`
	ReasoningEffort string         `json:"reasoningEffort,omitempty"`
	Flags           map[string]any `json:"flags,omitempty"`

	Selection plan.Selection `json:"selection,omitzero"`
	Shard     plan.Shard     `json:"-"`
	Runs      int            `json:"runs,omitzero"`
	Seed      uint64         `json:"seed,omitzero,string"`
	Strict    bool           `json:"strict,omitzero"`
	EarlyExit bool           `json:"earlyExit,omitzero"`

	Concurrency int            `json:"concurrency,omitzero"`
	Retries     *int           `json:"retries,omitzero"`
	BudgetUSD   float64        `json:"budget,omitzero"`
	MaxTokens   int64          `json:"maxTokens,omitzero"`
	Limits      limits.Limits  `json:"limits,omitempty"`
	Allow       limits.Grants  `json:"allow,omitempty"`
	Sandbox     sandbox.Config `json:"sandbox,omitzero"`
	// Keys are public keys. If there are any, here or in the config, the pack must be signed by one.
	Keys []string `json:"keys,omitempty"`
}

// Setup is a request with the config and the defaults filled in.
type Setup struct {
	store.Settings
	// AgentSources says how to make each of Agents, and JudgeSources each of Judges, by name.
	AgentSources []AgentSource
	JudgeSources map[string]judge.Config

	Concurrency, Retries int
	Spend                spend.Options
	Sandbox              sandbox.Config
	Keys                 []string

	defaultJudge string
	judgeForced  bool
}

// Resolve settles everything about a run of a pack. Relative paths in the request start at dir.
func (c *Config) Resolve(request Request, manifest *pack.Manifest, dir string) (*Setup, error) {
	experiment, known := c.Experiments[request.Experiment]
	if !known && request.Experiment != "" {
		return nil, fault.New(fault.Usage, "there is no experiment called %q", request.Experiment).
			WithHint("%s", cmp.Or(fault.Suggest(request.Experiment, slices.Collect(maps.Keys(c.Experiments))), "define it in a trusted "+FileName))
	}
	setup, err := c.ResolveGrading(request)
	if err != nil {
		return nil, err
	}
	setup.Experiment, setup.Seed = request.Experiment, request.Seed
	setup.Runs = cmp.Or(request.Runs, experiment.Runs, c.Runs, 1)
	setup.EarlyExit = request.EarlyExit || experiment.EarlyExit
	setup.Selection = request.Selection
	if len(setup.Selection.Prefixes) == 0 {
		setup.Selection.Prefixes = experiment.Evals
	}
	setup.Selection.Tags = union(setup.Selection.Tags, experiment.Tags)
	if setup.Runs < 1 {
		return nil, fault.New(fault.Usage, "the number of runs must be at least 1, not %d", setup.Runs)
	}
	return setup, c.resolveAgents(setup, request, experiment, manifest, dir)
}

// ResolveGrading is the part of Resolve that needs no agent.
func (c *Config) ResolveGrading(request Request) (*Setup, error) {
	bounds, err := c.ResolveLimits(request.Limits)
	if err != nil {
		return nil, err
	}
	setup := &Setup{
		Settings: store.Settings{Strict: request.Strict || c.Strict, Limits: bounds.Resolved(), Grants: union(request.Allow, c.Allow)},
		Retries:  *cmp.Or(request.Retries, c.Retries, new(agent.DefaultRetries)),
		Spend:    spend.Options{MaxTokens: cmp.Or(request.MaxTokens, c.MaxTokens, spend.DefaultMaxTokens), BudgetUSD: cmp.Or(request.BudgetUSD, c.Budget), Prices: c.Prices},
		Sandbox:  c.Sandbox,
		Keys:     union(request.Keys, c.Keys),
	}
	setup.Sandbox.Backend = cmp.Or(request.Sandbox.Backend, c.Sandbox.Backend)
	setup.Sandbox.Image = cmp.Or(request.Sandbox.Image, c.Sandbox.Image)
	setup.Sandbox.Mounts = union(request.Sandbox.Mounts, c.Sandbox.Mounts)
	usual := defaultConcurrency
	if setup.Grants.Has(limits.AllowSandbox) {
		// Sandboxed commands compete for this machine, and would time out for it.
		usual = min(usual, 2*runtime.GOMAXPROCS(0))
	}
	setup.Concurrency = cmp.Or(request.Concurrency, c.Concurrency, usual)
	if err := setup.validate(); err != nil {
		return nil, err
	}
	return setup, c.resolveJudges(setup, request.Judge)
}

// ResolveLimits lays the given limits over the config's.
func (c *Config) ResolveLimits(given limits.Limits) (limits.Limits, error) {
	bounds, err := c.Limits.Parse()
	if err != nil {
		return nil, err
	}
	maps.Copy(bounds, given)
	return bounds, bounds.Validate()
}

func (s *Setup) validate() error {
	switch budget := s.Spend.BudgetUSD; {
	case s.Concurrency < 1 || s.Concurrency > maxConcurrency:
		return fault.New(fault.Usage, "concurrency must be from 1 to %d, not %d", maxConcurrency, s.Concurrency)
	case s.Retries < 0 || s.Retries > maxRetries:
		return fault.New(fault.Usage, "retries must be from 0 to %d, not %d", maxRetries, s.Retries)
	case budget < 0 || math.IsNaN(budget) || math.IsInf(budget, 0):
		return fault.New(fault.Usage, "the budget must be a positive number of USD, not %v", budget)
	case s.Spend.MaxTokens < 0:
		return fault.New(fault.Usage, "the token ceiling must be positive, not %d", s.Spend.MaxTokens)
	}
	return s.Grants.Validate()
}

func union[List ~[]Item, Item cmp.Ordered](a, b List) List {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
