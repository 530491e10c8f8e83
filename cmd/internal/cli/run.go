package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

type runFlags struct {
	requestFlags
	output     outputFlags
	dry, watch bool
}

func (a *app) runCommand() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run [SOURCE [ID_PREFIX…]]",
		Short: "Run a pack's evals against one or more agents",
		Long: `Run a pack's evals against one or more agents.

SOURCE is a project folder (by default, this one), one eval file, a .wasm pack,
an https URL or oci://…. SPEC is echo, demo, recorded:FILE, openai:MODEL,
responses:MODEL, anthropic:MODEL, a URL, exec:COMMAND, ai-sdk:URL, node:FILE,
claude-code or codex.

Exits with 0 if every attempt passed or was skipped, 1 if some failed, 2 if some
errored or were not run, and 130 if interrupted.`,
		Example: `  wasmeval run --agent demo --watch
  wasmeval run . refunds -a openai:gpt-5-mini -a openai:gpt-5 --runs 5
  wasmeval run pack.wasm -a http://localhost:8000 --judge openai:gpt-5-mini`,
		Args: expectArgs(0, -1),
		RunE: func(command *cobra.Command, args []string) error {
			source := f.choose(args)
			if f.watch {
				return a.watch(command.Context(), source, &f)
			}
			loaded, found, err := a.load(command.Context(), source, &f.requestFlags, false)
			if err != nil {
				return err
			}
			return a.run(command.Context(), loaded, found, &f)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	f.addAgents(flags)
	f.addGrading(flags)
	f.addPlan(flags)
	f.addPace(flags)
	f.addSource(flags)
	f.output.addOut(flags)
	f.output.add(flags)
	flags.BoolVar(&f.dry, "dry", false, "show what would run, and run nothing")
	flags.BoolVarP(&f.watch, "watch", "w", false, "run again whenever a file in the project is saved")
	command.MarkFlagsMutuallyExclusive("watch", "out")
	return command
}

func (a *app) run(ctx context.Context, loaded *pack.Pack, found *settings, f *runFlags) (err error) {
	options := a.engineOptions(found, f.Request)
	given, err := found.config.ResolveLimits(f.Limits)
	if err != nil {
		return err
	}
	if asked := askedLimits(&loaded.Manifest, given); len(asked) > 0 {
		a.note("note: the pack asks for higher limits; to give them, add %s", strings.Join(asked, " "))
	}
	if f.dry {
		return a.dryRun(loaded, options, f.output.json)
	}
	if options.Invocation, err = wire.Marshal(describeInvocation(found, &f.requestFlags, f.output.out)); err != nil {
		return err
	}
	// Without a home to record trust in, the run is still good; resuming it will ask.
	trustOwn := func(run *store.Run) { _ = a.trust.GrantRun(run) }
	return a.conduct(&f.output, options, trustOwn, func(options engine.Options) (*engine.Result, error) {
		return engine.Run(ctx, loaded, options)
	})
}

// askedLimits lists the flags that would give a pack what it asks for beyond the given limits.
func askedLimits(manifest *pack.Manifest, given limits.Limits) (flags []string) {
	for _, name := range slices.Sorted(maps.Keys(manifest.Limits)) {
		if asked := manifest.Limits[name]; asked > given.Get(name) {
			flags = append(flags, name.Flag(asked))
		}
	}
	var longestMs uint64
	for i := range manifest.Evals {
		longestMs = max(longestMs, manifest.Evals[i].TimeoutMs)
	}
	if longestMs > max(given.Get(limits.Timeout), manifest.Limits[limits.Timeout]) {
		flags = append(flags, limits.Timeout.Flag(longestMs))
	}
	return flags
}
