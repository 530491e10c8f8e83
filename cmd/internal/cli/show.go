package cli

import (
	"bufio"
	"cmp"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// chooseShown takes a lone argument that names no run for an id in the latest, if that has it.
func chooseShown(args []string) (run *store.Run, id string, err error) {
	if run, err = openRun(argOr(args, 0, latestRun)); err == nil || len(args) != 1 {
		return run, argOr(args, 1, ""), err
	}
	if latest, latestErr := openRun(latestRun); latestErr == nil && plansEval(latest, args[0]) {
		return latest, args[0], nil
	}
	return nil, "", err
}

func plansEval(run *store.Run, prefix string) bool {
	attempts, err := run.Plan()
	if err != nil {
		return false
	}
	for eval := range attempts.EachEval() {
		if plan.Selects(strings.TrimSuffix(prefix, "/"), eval.ID) {
			return true
		}
	}
	return false
}

func (a *app) showCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "show [RUN] [ID]",
		Short: "List a run's attempts, or show an eval's in full",
		Long:  "List a run's attempts or, given an id or prefix, show those in full. RUN is a run folder, \"previous\", or \"latest\", the default.",
		Args:  expectArgs(0, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			run, id, err := chooseShown(args)
			if err != nil {
				return err
			}
			out := bufio.NewWriter(a.Stdout)
			var terminal *report.Terminal
			if !asJSON {
				terminal = a.terminal(a.Stdout, report.TerminalOptions{})
				terminal.Reading(run.Header)
			}
			if id == "" {
				err = showAll(run, out, terminal)
			} else {
				err = showSome(run, strings.TrimSuffix(id, "/"), out, terminal)
			}
			if terminal != nil {
				err = cmp.Or(err, terminal.Err())
			}
			return cmp.Or(out.Flush(), err)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON line for each attempt")
	return command
}

// showAll writes JSON to out if there is no terminal, as showSome does.
func showAll(run *store.Run, out io.Writer, terminal *report.Terminal) error {
	for result, err := range run.Results() {
		if err == nil && terminal == nil {
			err = report.WriteJSON(out, result)
		} else if err == nil {
			terminal.Line(result)
		}
		if err != nil {
			return err
		}
	}
	if terminal == nil {
		return nil
	}
	tally, err := stats.Collect(run, nil)
	if err == nil {
		terminal.Summary(tally.Summary(), run.Dir)
	}
	return err
}

func showSome(run *store.Run, prefix string, out io.Writer, terminal *report.Terminal) error {
	attempts, err := run.Plan()
	if err != nil {
		return err
	}
	index, err := run.Index()
	if err != nil {
		return err
	}
	reader, err := run.NewReader()
	if err != nil {
		return err
	}
	defer reader.Close()
	var shown bool
	var others []string
	for _, entry := range index.Entries {
		if !attempts.Holds(entry.Seq) {
			continue
		}
		if id := attempts.Slot(entry.Seq).ID; !plan.Selects(prefix, id) {
			if len(others) == 0 || others[len(others)-1] != id {
				others = append(others, id)
			}
			continue
		}
		attempt, err := reader.Attempt(entry.At)
		shown = true
		if err == nil && terminal == nil {
			err = report.WriteJSON(out, attempt)
		} else if err == nil {
			terminal.Attempt(attempt)
		}
		if err != nil {
			return err
		}
	}
	if !shown {
		return fault.New(fault.Usage, "%s has no attempt of %q", run.Dir, prefix).WithHint("%s", fault.Suggest(prefix, others))
	}
	return nil
}
