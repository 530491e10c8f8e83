package cli

import (
	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

func (a *app) doctorCommand() *cobra.Command {
	var f requestFlags
	command := &cobra.Command{
		Use:   "doctor [DIR]",
		Short: "Check agents, judges, toolchains, the sandbox and the cache",
		Long: `Check the agents and judges that are given or, by default, all in the config.
Each model gets one short prompt. Exits with 2 if one of them, or the cache,
does not work; toolchains and the sandbox are needed only by some packs.`,
		Args: expectArgs(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			dir := argOr(args, 0, ".")
			if !engine.IsProject(dir) {
				return fault.New(fault.Usage, "%s is not a folder", dir).WithHint("to check an agent, give --agent")
			}
			found, err := a.settingsFor(dir, &f)
			if err != nil {
				return err
			}
			findings, err := engine.Diagnose(command.Context(), a.engineOptions(found, f.Request))
			if err != nil {
				return err
			}
			var verdict error
			table := newTable(a.Stdout)
			for _, finding := range findings {
				if finding.Err == nil {
					table.row("ok", finding.Subject, finding.Detail)
					continue
				}
				status, problem := "absent", fault.From(finding.Err, fault.Usage)
				if !finding.Optional {
					status, verdict = "BROKEN", exitErrored
				}
				table.row(status, finding.Subject, problem.Message)
				if problem.Hint != "" {
					table.row("", "", problem.Hint)
				}
			}
			if err := table.Flush(); err != nil {
				return err
			}
			return verdict
		},
	}
	command.Flags().StringArrayVarP(&f.Agents, "agent", "a", nil, "check this `SPEC`, or name from the config")
	command.Flags().StringVar(&f.Judge, "judge", "", "check this judge: a `SPEC`, or name from the config")
	f.addSandbox(command.Flags())
	f.addConfig(command.Flags())
	return command
}
