package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine/config"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/engine/scaffold"
)

func (a *app) initCommand() *cobra.Command {
	var language string
	command := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Start a project that runs at once",
		Long: `Write example evals, a wasmeval.yaml and what editors need into DIR, which is the
working directory by default. No file is overwritten. A folder that was new or
empty is trusted.`,
		Args: expectArgs(0, 1),
		RunE: func(_ *cobra.Command, args []string) error { return a.initProject(append(args, ".")[0], language) },
	}
	command.Flags().StringVar(&language, "lang", "ts", "the language of the evals: "+strings.Join(scaffold.Languages(), ", "))
	_ = command.RegisterFlagCompletionFunc("lang", cobra.FixedCompletions(scaffold.Languages(), cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (a *app) initProject(dir, language string) error {
	project, err := scaffold.Init(dir, language)
	if err != nil {
		return err
	}
	var lines []string
	for _, name := range project.Created {
		lines = append(lines, "Created "+name)
	}
	for _, name := range project.Kept {
		lines = append(lines, "Kept "+name+", which was there already")
	}
	lines = append(lines, "", "Next:")
	if project.Fresh {
		folder, err := config.ReadFolder(dir)
		if err == nil {
			err = a.trust.GrantFolder(dir, folder)
		}
		if err != nil {
			return err
		}
	} else {
		lines = append(lines, "  wasmeval trust "+report.ShellWord(dir)+"   # the folder held other files, so look at them first")
	}
	return a.say("%s\n  wasmeval run %s", strings.Join(lines, "\n"), report.ShellWord(dir))
}
