package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/remote"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

const (
	generatedAssets  = ".wasmeval/"
	mostListedEvals  = 20
	mostListedChoice = 10
)

// needs is in the order shown.
var needs = []struct{ name, meaning, flag string }{
	{string(limits.AllowSandbox), "to run commands in a sandbox", "--allow sandbox"},
	{string(limits.AllowNetwork), "to reach the network from that sandbox", "--allow network"},
	{pack.NeedsJudge, "a model to grade answers", "--judge SPEC"},
}

// label is what a pack asks of whoever runs it.
type label struct {
	Digest string `json:"digest"`
	Bytes  int    `json:"bytes"`
	*pack.Manifest
	Needs   []string `json:"needs"`
	Command string   `json:"command"`
}

func (a *app) inspectCommand() *cobra.Command {
	var f requestFlags
	var asJSON bool
	command := &cobra.Command{
		Use:   "inspect [SOURCE]",
		Short: "Show who signed a pack, what is in it, and what it asks for",
		Args:  expectArgs(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			source := argOr(args, 0, ".")
			loaded, found, err := a.load(command.Context(), source, &f, false)
			if err != nil {
				return err
			}
			read := labelOf(loaded, source)
			if asJSON {
				return report.WriteJSON(a.Stdout, read)
			}
			table := newTable(a.Stdout)
			read.print(table, ownAssets(loaded), found.config.Keys)
			return table.Flush()
		},
	}
	f.addSource(command.Flags())
	command.Flags().BoolVar(&asJSON, "json", false, "print the whole manifest as JSON")
	return command
}

func labelOf(loaded *pack.Pack, source string) *label {
	read := &label{Digest: loaded.Digest(), Bytes: len(loaded.Bytes), Manifest: &loaded.Manifest}
	needed := map[string]bool{}
	for i := range read.Evals {
		for _, need := range read.Manifest.Needs(&read.Evals[i]) {
			needed[need] = true
		}
	}
	if published, err := remote.Parse(source); err == nil {
		source = published.Pinned(read.Digest)
	}
	words := []string{"wasmeval run", report.ShellWord(source), "--agent SPEC"}
	if read.Signer != "" {
		words = append(words, "--key", read.Signer)
	}
	for _, need := range needs {
		if needed[need.name] {
			read.Needs, words = append(read.Needs, need.name), append(words, need.flag)
		}
	}
	read.Command = strings.Join(append(words, askedLimits(read.Manifest, nil)...), " ")
	return read
}

func (l *label) print(table table, assets []pack.Asset, trustedKeys []string) {
	table.row("Pack", strings.TrimSpace(l.Name+" "+l.Version))
	if l.Description != "" {
		table.row("", l.Description)
	}
	table.row("Made with", fmt.Sprintf("%s; %s, format %d", cmp.Or(l.Language, "no SDK"), humanize.IBytes(uint64(l.Bytes)), l.Format))
	table.row("Digest", l.Digest)
	switch {
	case l.Signer == "":
		table.row("Signed by", "nobody")
	case slices.Contains(trustedKeys, l.Signer):
		table.row("Signed by", l.Signer+" (a key that you trust)")
	default:
		table.row("Signed by", l.Signer+" (not among your trusted keys)")
	}

	var evals, files []string
	for _, entry := range l.Evals[:min(len(l.Evals), mostListedEvals)] {
		if entry.Count != nil {
			entry.ID += "/… (" + plural(*entry.Count, "row") + ")"
		}
		evals = append(evals, entry.ID)
	}
	table.row("Evals", humanize.Comma(int64(l.Size())))
	table.list("", evals, len(l.Evals))
	for _, asset := range assets {
		files = append(files, fmt.Sprintf("%s (%s)", asset.Path, humanize.IBytes(uint64(asset.Size))))
	}
	table.list("Files", files, len(files))
	asks := l.asks()
	table.list("Asks for", asks, len(asks))
	table.row("Run it with", l.Command)
}

func (l *label) asks() []string {
	asks := []string{"to send prompts to your agent"}
	for _, need := range needs {
		if slices.Contains(l.Needs, need.name) {
			asks = append(asks, need.meaning+" ("+need.flag+")")
		}
	}
	for _, flag := range askedLimits(l.Manifest, nil) {
		asks = append(asks, "a higher limit ("+flag+")")
	}
	choices := map[string]bool{}
	for _, entry := range l.Evals {
		for role, name := range map[string]string{"agent": entry.Agent, "judge": entry.Judge} {
			if name != "" && len(choices) < mostListedChoice {
				choices[fmt.Sprintf("your %s called %q, if your config lets evals choose it", role, name)] = true
			}
		}
	}
	asks = append(asks, slices.Sorted(maps.Keys(choices))...)
	if len(l.Reporters) > 0 {
		asks = append(asks, "to write reports in the run folder")
	}
	return asks
}

// ownAssets leaves out those that the build made.
func ownAssets(loaded *pack.Pack) []pack.Asset {
	return slices.DeleteFunc(slices.Clone(loaded.Manifest.Assets), func(asset pack.Asset) bool {
		return strings.HasPrefix(asset.Path, generatedAssets)
	})
}
