package cli

import (
	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine"
)

func (a *app) rescoreCommand() *cobra.Command {
	var f requestFlags
	var output outputFlags
	command := &cobra.Command{
		Use:   "rescore [RUN [SOURCE]]",
		Short: "Grade a run's transcripts again, with an edited pack",
		Long: `Grade a run's transcripts with an edited pack, into a new run, without calling the agent.
An attempt that now sends something else is errored, with the code "diverged".
Judges' verdicts are reused where the question and the judge are the same; new questions need --judge.`,
		Args: expectArgs(0, 2),
		RunE: func(command *cobra.Command, args []string) error {
			run, err := openRun(argOr(args, 0, latestRun))
			if err != nil {
				return err
			}
			loaded, found, err := a.load(command.Context(), argOr(args, 1, "."), &f, false)
			if err != nil {
				return err
			}
			return a.conduct(&output, a.engineOptions(found, f.Request), nil, func(options engine.Options) (*engine.Result, error) {
				return engine.Rescore(command.Context(), run, loaded, options)
			})
		},
	}
	flags := command.Flags()
	f.addGrading(flags)
	f.addPace(flags)
	f.addSource(flags)
	output.addOut(flags)
	output.add(flags)
	return command
}
