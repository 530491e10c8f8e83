package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

func (a *app) reportCommand() *cobra.Command {
	var out string
	command := &cobra.Command{
		Use:       "report KIND [RUN]",
		Short:     "Write a run as " + strings.Join(report.Kinds(), ", "),
		Long:      "Write a report of a run, by default the latest. KIND is one of " + strings.Join(report.Kinds(), ", ") + ".",
		Example:   `  wasmeval report markdown >> "$GITHUB_STEP_SUMMARY"` + "\n  wasmeval report csv my-run --out results.csv",
		ValidArgs: report.Kinds(),
		Args:      expectArgs(1, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			if !slices.Contains(report.Kinds(), args[0]) {
				return fault.New(fault.Usage, "%q is not a kind of report", args[0]).WithHint("%s", fault.Suggest(args[0], report.Kinds()))
			}
			run, err := openRun(argOr(args, 1, latestRun))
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
