// Package cli is the commands of wasmeval. Each parses flags, calls the engine and prints.
package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/config"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/hostfns/abandon"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// exitCode is an error that has been reported already.
type exitCode int

const (
	exitFailed      exitCode = 1
	exitErrored     exitCode = 2
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

type app struct {
	Process
	trust config.Trust
}

// Main runs wasmeval and returns its exit code.
func Main(process Process) int {
	a := &app{process, config.UserTrust(process.Environ)}
	root := &cobra.Command{Use: "wasmeval", Short: "Run evals of LLM agents as WebAssembly, without having to trust them"}
	addGroup(root, "Write and run evals:", a.initCommand(), a.runCommand(), readOnly(a.listCommand()), a.doctorCommand(), a.trustCommand())
	addGroup(root, "Read and check results:", readOnly(a.showCommand()), a.viewCommand(), readOnly(a.compareCommand()), readOnly(a.reportCommand()), readOnly(a.replayCommand()), a.resumeCommand(), a.rescoreCommand(), a.mergeCommand())
	addGroup(root, "Share packs:", a.buildCommand(), readOnly(a.inspectCommand()), a.keygenCommand(), a.signCommand(), a.verifyCommand(), a.pushCommand(), a.pullCommand())
	root.AddCommand(&cobra.Command{Use: "version", Hidden: true, Args: expectArgs(0, 0), RunE: func(*cobra.Command, []string) error {
		return a.say("wasmeval version %s", root.Version)
	}})
	return a.execute(root)
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// readOnly makes a command that has nothing to tidy up end at once on an interrupt.
func readOnly(command *cobra.Command) *cobra.Command {
	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		_, err := abandon.On(command.Context(), func() (any, error) { return nil, run(command, args) })
		return err
	}
	return command
}

func (a *app) execute(root *cobra.Command) int {
	root.Version, root.SilenceErrors, root.SilenceUsage = engine.Version(), true, true
	root.SetArgs(append([]string{}, a.Args...))
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.SetFlagErrorFunc(explainFlagError)
	if len(a.Args) > 0 && strings.HasPrefix(a.Args[0], cobra.ShellCompRequestCmd) {
		a.addCompletions(root)
	}
	a.fitHelp(root)
	err := root.ExecuteContext(a.Context)
	if err == nil {
		return 0
	}
	if code, reported := errors.AsType[exitCode](err); reported {
		return int(code)
	}
	if a.Context.Err() != nil {
		return int(exitInterrupted)
	}
	a.printError(err)
	return int(exitErrored)
}

// fitHelp wraps paragraphs and, on a terminal, the flags.
func (a *app) fitHelp(root *cobra.Command) {
	help := root.HelpFunc()
	root.SetHelpFunc(func(command *cobra.Command, args []string) {
		root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", fmt.Sprintf(".FlagUsagesWrapped %d ", terminalWidth(a.Stdout))))
		// Cobra's own commands hold scripts.
		if command.GroupID != "" {
			paragraphs := strings.Split(command.Long, "\n\n")
			for i, paragraph := range paragraphs {
				paragraphs[i] = strings.Join(report.Wrap(strings.ReplaceAll(paragraph, "\n", " "), usualWidth), "\n")
			}
			command.Long = strings.Join(paragraphs, "\n\n")
		}
		help(command, args)
	})
}

func explainFlagError(command *cobra.Command, err error) error {
	hint := fmt.Sprintf("see `%s --help`", command.CommandPath())
	if unknown, isUnknown := errors.AsType[*pflag.NotExistError](err); isUnknown {
		var names []string
		command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
		if near := fault.DidYouMean("--"+unknown.GetSpecifiedName(), names); near != "" {
			hint = near
		}
	}
	if coded, isCoded := errors.AsType[*fault.Error](err); isCoded {
		return coded
	}
	return fault.New(fault.Usage, "%w", err).WithHint("%s", hint)
}

// expectArgs shows the usage line, which says more than a count does. A most of -1 is no limit.
func expectArgs(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) >= least && (most < 0 || len(args) <= most) {
			return nil
		}
		return fault.New(fault.Usage, "usage: %s", command.UseLine()).WithHint("see `%s --help`", command.CommandPath())
	}
}

// argOr returns an argument that may have been left out.
func argOr(args []string, index int, absent string) string {
	if index < len(args) {
		return args[index]
	}
	return absent
}

func (a *app) getenv(name string) string { return config.Environ(a.Environ).Get(name) }

// cacheDir is "" if there is nowhere to keep a cache.
func (a *app) cacheDir() string {
	if dir := a.getenv("WASMEVAL_CACHE"); dir != "" {
		absolute, _ := filepath.Abs(dir)
		return absolute
	}
	if parent, err := os.UserCacheDir(); err == nil {
		return filepath.Join(parent, "wasmeval")
	}
	return ""
}
