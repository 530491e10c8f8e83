package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine/config"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

// addCompletions offers values for the flags that several commands share. It builds and runs nothing.
func (a *app) addCompletions(root *cobra.Command) {
	models := []string{"openai:", "responses:", "anthropic:"}
	agents := append([]string{"echo", "demo", "claude-code", "codex", "recorded:", "exec:", "ai-sdk:", "node:"}, models...)
	var limitNames []string
	for _, name := range limits.Names() {
		limitNames = append(limitNames, string(name)+"=")
	}
	fixed := func(words ...string) func(*config.Config) []string {
		return func(*config.Config) []string { return words }
	}
	choices := map[string]func(*config.Config) []string{
		"agent": func(c *config.Config) []string { return append(slices.Sorted(maps.Keys(c.Agents)), agents...) },
		"judge": func(c *config.Config) []string {
			return slices.Concat(slices.Sorted(maps.Keys(c.Judges)), models, []string{config.SkipJudge})
		},
		"experiment": func(c *config.Config) []string { return slices.Sorted(maps.Keys(c.Experiments)) },
		"allow":      fixed(string(limits.AllowSandbox), string(limits.AllowNetwork)),
		"sandbox":    fixed("auto", "bubblewrap", "docker", "podman"),
		"limit":      fixed(limitNames...),
	}
	for _, command := range root.Commands() {
		for flag, words := range choices {
			// This fails only for a command that lacks the flag.
			_ = command.RegisterFlagCompletionFunc(flag, a.completeWith(words))
		}
	}
}

func (a *app) completeWith(words func(*config.Config) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) (matches []string, directive cobra.ShellCompDirective) {
		configPath, _ := command.Flags().GetString("config")
		found, err := a.settingsFor(argOr(args, 0, ""), &requestFlags{configPath: configPath})
		if err != nil {
			found = &settings{config: &config.Config{}}
		}
		directive = cobra.ShellCompDirectiveNoFileComp
		for _, word := range words(found.config) {
			if !strings.HasPrefix(word, typed) {
				continue
			}
			matches = append(matches, word)
			if strings.HasSuffix(word, ":") || strings.HasSuffix(word, "=") {
				directive |= cobra.ShellCompDirectiveNoSpace
			}
		}
		return matches, directive
	}
}
