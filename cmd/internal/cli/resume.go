package cli

import (
	"cmp"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

func (a *app) resumeCommand() *cobra.Command {
	var f requestFlags
	var output outputFlags
	var errored bool
	command := &cobra.Command{
		Use:   "resume [RUN]",
		Short: "Run what an interrupted run lacks",
		Long: `Run what an interrupted run lacks, with the pack, agents and limits that it began with.
The budget and the token ceiling cover the whole run, and may be raised.`,
		Args: expectArgs(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			run, err := openRun(argOr(args, 0, latestRun))
			if err != nil {
				return err
			}
			options, err := a.resumeOptions(run, &f)
			if err != nil {
				return err
			}
			return a.conduct(&output, options, nil, func(options engine.Options) (*engine.Result, error) {
				return engine.Resume(command.Context(), run, errored, options)
			})
		},
	}
	flags := command.Flags()
	flags.BoolVar(&errored, "errored", false, "also make the errored attempts again")
	flags.StringArrayVarP(&f.Agents, "agent", "a", nil, "the same `SPEC` as before, if it holds credentials, which a run does not keep")
	f.addPace(flags)
	f.addConfig(flags)
	output.add(flags)
	return command
}

func (a *app) resumeOptions(run *store.Run, f *requestFlags) (engine.Options, error) {
	var started invocation
	if wire.Unmarshal(run.Header.Invocation, &started) != nil {
		return engine.Options{}, fault.New(fault.Usage, "%s was not started by `wasmeval run`, so it cannot be resumed from here", run.Dir)
	}
	if !a.trust.Run(run) {
		return engine.Options{}, fault.New(fault.Denied, "%s is not trusted, and resuming it would use the agents and grants that it names", run.Dir).
			WithHint("read them with `wasmeval trust --show %[1]s`, then run `wasmeval trust %[1]s`", report.ShellWord(run.Dir))
	}
	if started.Redacted && len(f.Agents) == 0 {
		return engine.Options{}, fault.New(fault.Usage, "the run's agent has credentials in its spec, which a run does not keep").
			WithHint("give the same --agent again")
	}
	runDir, err := filepath.Abs(run.Dir)
	if err != nil {
		return engine.Options{}, err
	}
	workDir := fromDir(runDir, started.WorkDir)
	found, err := a.findSettings(workDir, fromDir(workDir, started.Project), cmp.Or(f.configPath, fromDir(workDir, started.Config)))
	if err != nil {
		return engine.Options{}, err
	}
	request := started.Request
	if len(f.Agents) > 0 {
		request.Agents = f.Agents
	}
	request.Concurrency, request.Retries = cmp.Or(f.Concurrency, request.Concurrency), cmp.Or(f.Retries, request.Retries)
	request.BudgetUSD, request.MaxTokens = cmp.Or(f.BudgetUSD, request.BudgetUSD), cmp.Or(f.MaxTokens, request.MaxTokens)
	return a.engineOptions(found, request), nil
}
