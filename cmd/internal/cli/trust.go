package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine/config"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

func (a *app) trustCommand() *cobra.Command {
	var show, revoke bool
	command := &cobra.Command{
		Use:   "trust [DIR]",
		Short: "Let a folder's wasmeval.yaml, .env and toolchain builds count",
		Long: `Let a folder's wasmeval.yaml and .env count, and let its Go or Rust code be built.
For a run folder, let it be resumed. Trust lapses when the folder's commands,
endpoints or grants change. DIR is the working directory by default.`,
		Args: expectArgs(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := argOr(args, 0, ".")
			if info, err := os.Stat(dir); err != nil || !info.IsDir() {
				return fault.New(fault.Usage, "%s is not a folder", dir)
			}
			if revoke {
				if err := a.trust.Revoke(dir); err != nil {
					return err
				}
				return a.say("%s is not trusted.", dir)
			}
			return a.trustFolder(dir, show)
		},
	}
	command.Flags().BoolVar(&show, "show", false, "only show what trusting the folder would allow")
	command.Flags().BoolVar(&revoke, "revoke", false, "stop trusting the folder")
	command.MarkFlagsMutuallyExclusive("show", "revoke")
	return command
}

func (a *app) trustFolder(dir string, onlyShow bool) error {
	folder, err := config.ReadFolder(dir)
	if err != nil {
		return err
	}
	powers := append(folder.Powers(), config.Power{Text: "building its Go or Rust code, and bundling packages from node_modules above it"})
	grant := func() error { return a.trust.GrantFolder(dir, folder) }
	if run, err := store.Open(dir); err == nil {
		powers, grant = config.RunPowers(run), func() error { return a.trust.GrantRun(run) }
	}
	heading := "Trusting %s would allow:"
	if !onlyShow {
		if err := grant(); err != nil {
			return err
		}
		heading = "Trusted %s, which allows:"
	}
	err = a.say(heading, report.Inline(dir))
	for i := 0; i < len(powers) && err == nil; i++ {
		err = a.say("  %s", report.Inline(powers[i].Text))
	}
	return err
}
