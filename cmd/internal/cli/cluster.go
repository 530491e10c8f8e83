package cli

import (
	"context"
	"crypto/rand"
	"reflect"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/config"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// Cluster makes attempts on other machines. It is an interface so that wasmeval links none of it.
type Cluster interface {
	AddWorkerFlags(*pflag.FlagSet)
	AddRunFlags(*pflag.FlagSet)
	// Work serves runs until ctx ends. The options are the most that a run may ask for.
	Work(ctx context.Context, options engine.Options) error
	// Run is engine.Run for the run with this id, and goes on with begun unless that is nil.
	Run(ctx context.Context, id string, loaded *pack.Pack, begun *store.Run, options engine.Options) (*engine.Result, error)
}

// ClusterMain runs wasmeval-cluster and returns its exit code.
func ClusterMain(process Process, cluster Cluster) int {
	a := &app{process, config.UserTrust(process.Environ)}
	root := &cobra.Command{Use: "wasmeval-cluster", Short: "Spread wasmeval runs over many machines, through Temporal"}
	root.AddCommand(a.workerCommand(cluster), a.submitCommand(cluster))
	return a.execute(root)
}

func (a *app) workerCommand(cluster Cluster) *cobra.Command {
	var f requestFlags
	command := &cobra.Command{
		Use:   "worker",
		Short: "Make the attempts of submitted runs",
		Long: `Make the attempts of submitted runs, with this machine's keys.

A run may use only the agents, judges and grants that these flags and the config
offer. The limits, the budget and the token ceiling are the most that it may ask for.`,
		Example: "  wasmeval-cluster worker --store /mnt/shared/wasmeval --agent openai:gpt-5-mini --allow sandbox --budget 50",
		Args:    expectArgs(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			found, err := a.settingsFor("", &f)
			if err != nil {
				return err
			}
			return cluster.Work(command.Context(), a.engineOptions(found, f.Request))
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	cluster.AddWorkerFlags(flags)
	flags.StringArrayVarP(&f.Agents, "agent", "a", nil, "offer this `SPEC`, beside echo, demo and the config's agents; repeat to offer several")
	adopt(flags, f.addGrading, "strict")
	f.addPace(flags)
	f.addLimits(flags)
	f.addConfig(flags)
	return command
}

// adopt adds a group of flags, but for some.
func adopt(flags *pflag.FlagSet, addGroup func(*pflag.FlagSet), except ...string) {
	group := pflag.FlagSet{}
	addGroup(&group)
	group.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(except, flag.Name) {
			flags.AddFlag(flag)
		}
	})
}

func (a *app) submitCommand(cluster Cluster) *cobra.Command {
	var f requestFlags
	output := outputFlags{TerminalOptions: report.TerminalOptions{Cluster: true}}
	command := &cobra.Command{
		Use:   "run SOURCE [ID_PREFIX…]",
		Short: "Run a pack's evals on the workers",
		Long: `Run a pack's evals on the workers, and save an ordinary run folder here.

Agents, judges and experiments are those that the workers offer. The same command
with the same --out goes on with a run that was stopped or cut off.`,
		Example: "  wasmeval-cluster run pack.wasm --store /mnt/shared/wasmeval --agent openai:gpt-5-mini --budget 20 --out nightly",
		Args:    expectArgs(1, -1),
		RunE: func(command *cobra.Command, args []string) error {
			f.Selection.Prefixes = args[1:]
			loaded, found, err := a.load(command.Context(), args[0], &f, false)
			if err != nil {
				return err
			}
			started := describeInvocation(found, &f, output.out)
			started.ClusterID = rand.Text()
			begun, err := begunRun(output.out, loaded, &f, &started)
			if err != nil {
				return err
			}
			options := a.engineOptions(found, f.Request)
			// The workers hold the credentials that a spec needs.
			options.Agents = started.Request.Agents
			if options.Invocation, err = wire.Marshal(started); err != nil {
				return err
			}
			trustOwn := func(run *store.Run) {
				if begun == nil {
					_ = a.trust.GrantRun(run)
				}
			}
			return a.conduct(&output, options, trustOwn, func(options engine.Options) (*engine.Result, error) {
				return cluster.Run(command.Context(), started.ClusterID, loaded, begun, options)
			})
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	cluster.AddRunFlags(flags)
	f.addAgents(flags)
	adopt(flags, f.addGrading, "sandbox", "sandbox-image")
	f.addPlan(flags)
	adopt(flags, f.addPace, "concurrency", "retries")
	f.addSource(flags)
	output.addOut(flags)
	output.add(flags)
	return command
}

// begunRun returns the run in a folder if the same command began it, and gives now its id.
func begunRun(dir string, loaded *pack.Pack, f *requestFlags, now *invocation) (*store.Run, error) {
	if dir == "" {
		return nil, nil
	}
	occupied := store.CheckVacant(dir)
	run, _ := store.Open(dir)
	var before invocation
	if run == nil || wire.Unmarshal(run.Header.Invocation, &before) != nil || before.ClusterID == "" {
		return nil, occupied
	}
	now.ClusterID = before.ClusterID
	before.Request.BudgetUSD, before.Request.MaxTokens = now.Request.BudgetUSD, now.Request.MaxTokens
	// The trip through JSON makes empty lists alike.
	var again config.Request
	encoded, err := wire.Marshal(now.Request)
	if err == nil {
		err = wire.Unmarshal(encoded, &again)
	}
	if err != nil {
		return nil, err
	}
	if run.Header.Pack.Digest != loaded.Digest() || run.Header.Shard != f.Shard || !reflect.DeepEqual(again, before.Request) {
		return nil, fault.New(fault.Usage, "%s holds a run of another pack, or with other flags", dir).
			WithHint("to go on with it, change nothing but --budget and --max-tokens; to start anew, give another --out")
	}
	return run, nil
}
