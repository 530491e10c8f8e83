package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine/config"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/engine/scaffold"
	"github.com/wasmeval/wasmeval/hostfns/fault"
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
		RunE: func(_ *cobra.Command, args []string) error { return a.initProject(argOr(args, 0, "."), language) },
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
	if slices.Contains(project.Kept, ".gitignore") {
		lines = append(lines, "If you put keys in .env, make sure that .gitignore lists it.")
	}
	if err := a.say("%s", strings.Join(lines, "\n")); err != nil {
		return err
	}
	next := "wasmeval run " + report.ShellWord(dir)
	if !project.Fresh {
		next = "wasmeval trust " + report.ShellWord(dir) + "   # the folder held other files, so look at them first\n  " + next
	} else if err := a.trustNew(dir); err != nil {
		return fault.Within("the project was made, but is not trusted", err)
	}
	return a.say("\nNext:\n  %s", next)
}

func (a *app) trustNew(dir string) error {
	folder, err := config.ReadFolder(dir)
	if err != nil {
		return err
	}
	return a.trust.GrantFolder(dir, folder)
}
