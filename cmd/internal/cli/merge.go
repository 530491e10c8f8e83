package cli

import (
	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/store"
)

func (a *app) mergeCommand() *cobra.Command {
	var f requestFlags
	var output outputFlags
	command := &cobra.Command{
		Use:   "merge RUN…",
		Short: "Join the shards of a run",
		Long:  "Join the shards of a run into one run folder. Exits as `run` would have for the whole.",
		Args:  expectArgs(1, -1),
		RunE: func(command *cobra.Command, args []string) error {
			shards := make([]*store.Run, len(args))
			for i, dir := range args {
				var err error
				if shards[i], err = store.Open(dir); err != nil {
					return err
				}
			}
			found, err := a.settingsFor("", &f)
			if err != nil {
				return err
			}
			output.Quiet = !output.Verbose
			return a.conduct(&output, a.engineOptions(found, f.Request), nil, func(options engine.Options) (*engine.Result, error) {
				return engine.Merge(command.Context(), shards, options)
			})
		},
	}
	output.addOut(command.Flags())
	output.add(command.Flags())
	f.addConfig(command.Flags())
	return command
}
