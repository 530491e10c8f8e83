package cli

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// gate reports whether a comparison should fail a build.
type gate func(*stats.Comparison) bool

func (a *app) compareCommand() *cobra.Command {
	var agentA, agentB string
	var asJSON, all bool
	var failOn gate
	command := &cobra.Command{
		Use:   "compare [RUN_A [RUN_B]]",
		Short: "Pair two runs by eval, and list regressions and fixes",
		Long: `Pair two runs by eval. List regressions and fixes, and estimate the change in pass rate from A to B.
A is the previous run and B the latest, unless they are named. Agents are paired by name; a run's only agent is otherwise compared with each agent of the other.

With --fail-on, exits with 1 if the gate trips, and with 2 if B has errored or unrun attempts or no eval was scored in both.`,
		Example: "  wasmeval compare baseline latest --fail-on regression\n  wasmeval compare latest latest --agent-a small --agent-b large",
		Args:    expectArgs(0, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			var dirs [2]string
			var tallies [2]*stats.Collector
			for i, name := range []string{argOr(args, 0, previousRun), argOr(args, 1, latestRun)} {
				run, err := openRun(name)
				if err != nil {
					return err
				}
				if tallies[i], err = stats.Collect(run, nil); err != nil {
					return err
				}
				dirs[i] = run.Dir
			}
			comparisons, err := stats.Compare(tallies[0], tallies[1], agentA, agentB)
			if err != nil {
				return err
			}
			if asJSON {
				err = report.WriteJSON(a.Stdout, map[string]any{"a": dirs[0], "b": dirs[1], "comparisons": comparisons})
			} else {
				terminal := a.terminal(a.Stdout, report.TerminalOptions{Verbose: all})
				for i := range comparisons {
					terminal.Comparison(&comparisons[i], dirs[0], dirs[1])
				}
				err = terminal.Err()
			}
			if err != nil || failOn == nil {
				return err
			}
			return a.applyGate(failOn, comparisons)
		},
	}
	flags := command.Flags()
	flags.StringVar(&agentA, "agent-a", "", "take only the agent of this `NAME` from A")
	flags.StringVar(&agentB, "agent-b", "", "take only the agent of this `NAME` from B")
	flags.BoolVar(&all, "all", false, "list every change, not just the first few")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object")
	flags.Func("fail-on", "fail on this `GATE`: regression (of any eval) or worse (the 95% interval lies below zero)", func(name string) (err error) {
		failOn, err = parseGate(name)
		return err
	})
	return command
}

func parseGate(name string) (gate, error) {
	gates := map[string]gate{
		"regression": func(c *stats.Comparison) bool { return len(c.Regressions) > 0 },
		"worse":      (*stats.Comparison).Worse,
	}
	if found := gates[name]; found != nil {
		return found, nil
	}
	return nil, fault.New(fault.Usage, "--fail-on has no gate called %q", name).WithHint("%s", fault.Suggest(name, slices.Collect(maps.Keys(gates))))
}

// applyGate never passes on what could not be measured.
func (a *app) applyGate(trips gate, comparisons []stats.Comparison) error {
	var code exitCode
	for i := range comparisons {
		c := &comparisons[i]
		switch agent, unmeasured := report.Inline(c.B.Agent), c.B.Counts.Errored+c.B.Counts.Unrun; {
		case unmeasured > 0:
			a.note("the gate cannot be judged for %s: in B, %s errored or did not run", agent, plural(unmeasured, "attempt"))
			code = exitErrored
		case c.Pairs == 0:
			a.note("the gate cannot be judged for %s: no eval was scored in both runs", agent)
			code = exitErrored
		case trips(c):
			a.note("the gate failed for %s, with %s", agent, plural(len(c.Regressions), "regression"))
			code = max(code, exitFailed)
		}
	}
	if code == 0 {
		return nil
	}
	return code
}
