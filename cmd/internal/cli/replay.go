package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

const mostShownDifferences = 10

// guardingLimits are those that protect this machine in a replay, which waits for nothing and starts no sandbox.
var guardingLimits = []limits.Name{
	limits.Fuel, limits.InitFuel, limits.Memory, limits.Stack, limits.HostCalls, limits.MessageBytes, limits.LogBytes, limits.RecordBytes, limits.Evals,
}

func (a *app) replayCommand() *cobra.Command {
	var f requestFlags
	var asJSON bool
	options := engine.ReplayOptions{}
	command := &cobra.Command{
		Use:   "replay [RUN]",
		Short: "Execute a run again from its journal, and check every verdict",
		Long: `Execute a run again from its journal, with no agent, judge, sandbox, key or network,
and check its host calls, fuel, assertions and outcomes.

Exits with 0 if everything reproduces, whatever the verdicts, and 1 if not.`,
		Args: expectArgs(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			run, err := openRun(argOr(args, 0, latestRun))
			if err == nil {
				err = a.allowLimits(run, f.Limits)
			}
			if err != nil {
				return err
			}
			options.CacheDir = a.cacheDir()
			replayed, err := engine.Replay(command.Context(), run, options)
			if errors.Is(err, store.ErrDamaged) {
				a.note("does not reproduce: %v", err)
				return exitFailed
			}
			if err == nil && asJSON {
				err = report.WriteJSON(a.Stdout, replayed)
			} else if err == nil {
				err = a.printReplay(run, replayed)
			}
			if err == nil && replayed.Reproduced < replayed.Attempts {
				return exitFailed
			}
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the result as one JSON object")
	command.Flags().BoolVar(&options.Interpreter, "interpreter", false, "interpret the pack instead of compiling it")
	f.addLimits(command.Flags())
	return command
}

// allowLimits keeps a stranger's run from choosing how much of this machine it may use.
func (a *app) allowLimits(run *store.Run, given limits.Limits) error {
	var flags []string
	for _, name := range guardingLimits {
		if used := run.Header.Limits.Get(name); used > given.Get(name) {
			flags = append(flags, name.Flag(used))
		}
	}
	if len(flags) == 0 || a.trust.Run(run) {
		return nil
	}
	return fault.New(fault.Denied, "%s was made with higher limits than yours", run.Dir).WithHint("allow them with %s", strings.Join(flags, " "))
}

func (a *app) printReplay(run *store.Run, replayed *engine.Replayed) error {
	for _, difference := range replayed.Differences[:min(len(replayed.Differences), mostShownDifferences)] {
		err := a.say("%s (%s, attempt %d): %s", report.Inline(difference.ID), report.Inline(difference.Agent), difference.Attempt, report.Inline(difference.What))
		if err == nil && difference.Recorded != "" {
			err = a.say("  recorded: %s\n  replayed: %s", difference.Recorded, difference.Replayed)
		}
		if err != nil {
			return err
		}
	}
	if !replayed.FuelCompared {
		a.note("note: another version of the meter measured this run, so fuel was not compared")
	}
	if replayed.Attempts < run.Header.Planned && !run.Header.EarlyExit {
		a.note("note: %d of the %s planned were never run", run.Header.Planned-replayed.Attempts, plural(run.Header.Planned, "attempt"))
	}
	return a.say("%d of %d attempts reproduced.", replayed.Reproduced, replayed.Attempts)
}
