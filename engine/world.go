package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wasmeval/wasmeval/engine/config"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/hostfns"
	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/agent/coding"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/judge"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/sandbox"
	"github.com/wasmeval/wasmeval/hostfns/spend"
)

// world is the live agents, judges and sandbox backend of one run.
type world struct {
	setup   *config.Setup
	ledger  *spend.Ledger
	agents  []agent.Agent
	judges  map[string]func() (judge.Judge, error)
	sandbox sandbox.Backend
}

func agentEnv(setup *config.Setup, options Options, ledger *spend.Ledger) agent.Env {
	return agent.Env{
		Getenv: config.Environ(options.Environ).Get, Environ: options.Environ, Dir: options.Dir, CacheDir: options.CacheDir,
		Ledger: ledger, Retries: setup.Retries, Concurrency: setup.Concurrency, Grants: setup.Grants, Stderr: options.Stderr,
	}
}

func newWorld(setup *config.Setup, options Options) (*world, error) {
	w := &world{setup: setup, ledger: spend.NewLedger(setup.Spend), judges: map[string]func() (judge.Judge, error){}}
	env := agentEnv(setup, options, w.ledger)
	// A judge that no eval calls need not have a key.
	for name, source := range setup.JudgeSources {
		w.judges[name] = sync.OnceValues(func() (judge.Judge, error) { return judge.New(source, env) })
	}
	if setup.Grants.Has(limits.AllowSandbox) {
		var err error
		if w.sandbox, err = sandbox.NewBackend(setup.Sandbox, setup.Limits, setup.Grants); err != nil {
			return nil, err
		}
	}
	for _, source := range setup.AgentSources {
		made, err := newAgent(source, env)
		if err != nil {
			return nil, errors.Join(err, w.close())
		}
		w.agents = append(w.agents, made)
	}
	return w, nil
}

func newAgent(source config.AgentSource, env agent.Env) (agent.Agent, error) {
	env.Dir = source.Dir
	switch {
	case source.Custom != nil:
		return source.Custom, nil
	case coding.Handles(source.Spec):
		return coding.New(source.Config, env)
	}
	return agent.New(source.Config, env)
}

func (w *world) close() error {
	var errs []error
	for i, made := range w.agents {
		if w.setup.AgentSources[i].Custom == nil {
			errs = append(errs, made.Close())
		}
	}
	return errors.Join(errs...)
}

// around is the world as one attempt meets it.
func (w *world) around(slot plan.Slot) hostfns.Config {
	outside := hostfns.Config{
		Sandbox: w.sandbox,
		Judge:   func(name string) (judge.Judge, error) { return w.judge(cmp.Or(name, slot.Entry.Judge)) },
	}
	if len(w.agents) > 0 {
		outside.Agent = w.agents[w.setup.AgentIndex(slot.Entry, slot.Column)]
	}
	return outside
}

func (w *world) judge(wanted string) (judge.Judge, error) {
	name, err := w.setup.ChooseJudge(wanted)
	if err != nil {
		return nil, err
	}
	return w.judges[name]()
}

// preflight tries each judge that the evals need, before anything is spent on the agents.
func (w *world) preflight(ctx context.Context, loaded *pack.Pack, attempts *plan.Plan) error {
	needed := map[string]bool{}
	for entry := range attempts.Entries() {
		if w.setup.SkipJudges || !slices.Contains(loaded.Manifest.Needs(entry), pack.NeedsJudge) {
			continue
		}
		name, err := w.setup.ChooseJudge(entry.Judge)
		switch {
		case err == nil:
			needed[name] = true
		case entry.Judge == "" && len(w.judges) > 0:
			// With no default, the eval may still name any of these in a call.
			for name := range w.judges {
				needed[name] = true
			}
		default:
			return fault.Within("eval "+entry.ID, err)
		}
	}
	return inParallel(ctx, len(needed), slices.Values(slices.Sorted(maps.Keys(needed))), func(ctx context.Context, name string) error {
		grader, err := w.judges[name]()
		if err == nil {
			ctx, cancel := context.WithTimeout(ctx, time.Duration(w.setup.Limits.Get(limits.Timeout))*time.Millisecond)
			defer cancel()
			err = judge.Preflight(ctx, grader)
		}
		if err == nil {
			return nil
		}
		named := *fault.From(err, fault.Usage)
		named.Message = "judge " + name + ": " + strings.TrimPrefix(named.Message, "judge: ")
		return &named
	})
}
