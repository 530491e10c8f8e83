package cli

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const latestRun = "latest"

// openRun opens a run folder, or the newest under the working directory for "latest".
func openRun(dir string) (*store.Run, error) {
	run, err := store.Open(dir)
	if err == nil || dir != latestRun {
		return run, err
	}
	dirs, err := store.List(".")
	if err == nil && len(dirs) == 0 {
		err = fault.New(fault.Usage, "there is no run in %s", store.RunsDir).WithHint("name a run folder, or make one with `wasmeval run`")
	}
	if err != nil {
		return nil, err
	}
	return store.Open(dirs[0])
}

func (a *app) showCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "show [RUN [ID]]",
		Short: "List a run's attempts, or show an eval's in full",
		Long:  "List a run's attempts or, given an id or prefix, show those in full. RUN is a run folder, or \"latest\", the default.",
		Args:  expectArgs(0, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			args = append(args, "", "")
			run, err := openRun(cmp.Or(args[0], latestRun))
			if err != nil {
				return err
			}
			out := bufio.NewWriter(a.Stdout)
			var terminal *report.Terminal
			if !asJSON {
				terminal = a.terminal(a.Stdout, report.TerminalOptions{})
				terminal.Reading(run.Header)
			}
			if args[1] == "" {
				err = showAll(run, out, terminal)
			} else {
				err = showSome(run, strings.TrimSuffix(args[1], "/"), out, terminal)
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
		if shown = true; err == nil && terminal == nil {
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

func (a *app) reportCommand() *cobra.Command {
	var out string
	command := &cobra.Command{
		Use:       "report KIND [RUN]",
		Short:     "Write a run as " + strings.Join(report.Kinds(), ", "),
		Example:   `  wasmeval report markdown >> "$GITHUB_STEP_SUMMARY"` + "\n  wasmeval report csv my-run --out results.csv",
		ValidArgs: report.Kinds(),
		Args:      expectArgs(1, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			args = append(args, latestRun)
			if !slices.Contains(report.Kinds(), args[0]) {
				return fault.New(fault.Usage, "%q is not a kind of report", args[0]).WithHint("%s", fault.Suggest(args[0], report.Kinds()))
			}
			run, err := openRun(args[1])
			if err != nil {
				return err
			}
			if out != "" {
				return engine.WriteReport(args[0], out, run)
			}
			return report.Write(args[0], a.Stdout, run, nil)
		},
	}
	command.Flags().StringVarP(&out, "out", "o", "", "the `FILE` to write (default: standard output)")
	return command
}
