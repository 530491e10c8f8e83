package cli

import (
	"bufio"
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const rowsAlignedAtOnce = 1000

type listedEval struct {
	ID          string   `json:"id"`
	Description string   `json:"description,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	Metadata    wire.Raw `json:"metadata,omitzero"`
	Needs       []string `json:"needs,omitempty"`
	Loc         string   `json:"loc,omitempty"`
}

func (a *app) listCommand() *cobra.Command {
	var f requestFlags
	var asJSON bool
	command := &cobra.Command{
		Use:   "list [SOURCE [ID_PREFIX…]]",
		Short: "List a pack's evals",
		Args:  expectArgs(0, -1),
		RunE: func(command *cobra.Command, args []string) error {
			loaded, found, err := a.load(command.Context(), f.choose(args), &f, false)
			if err != nil {
				return err
			}
			bounds, err := found.config.ResolveLimits(f.Limits)
			if err := cmp.Or(err, loaded.Manifest.Within(bounds)); err != nil {
				return err
			}
			selected, err := plan.New(&loaded.Manifest.Listing, f.Selection, 1, 1, plan.Shard{})
			if err != nil {
				return err
			}
			out := bufio.NewWriter(a.Stdout)
			table, rows := newTable(out), 0
			for eval := range selected.EachEval() {
				entry := eval.Entry
				if asJSON {
					err = report.WriteJSON(out, listedEval{eval.ID, entry.Description, entry.Tags, entry.Metadata, loaded.Manifest.Needs(entry), entry.Loc})
				} else if table.row(eval.ID, strings.TrimSpace(entry.Description+describeTags(entry.Tags))); rows%rowsAlignedAtOnce == rowsAlignedAtOnce-1 {
					err = table.Flush()
				}
				if rows++; err != nil {
					return err
				}
			}
			if err := table.Flush(); err != nil {
				return err
			}
			return out.Flush()
		},
	}
	f.addSelection(command.Flags())
	f.addSource(command.Flags())
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON line for each eval")
	return command
}

func describeTags(tags []string) string {
	if len(tags) == 0 {
		return ""
	}
	return " [" + strings.Join(tags, ", ") + "]"
}
