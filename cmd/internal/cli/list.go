package cli

import (
	"bufio"
	"cmp"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine/pack"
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
			if asJSON {
				err = listAsJSON(out, selected, &loaded.Manifest)
			} else {
				err = listAsTable(out, selected)
			}
			if err != nil {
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

func listAsJSON(out io.Writer, selected *plan.Plan, manifest *pack.Manifest) error {
	for eval := range selected.EachEval() {
		entry := eval.Entry
		if err := report.WriteJSON(out, listedEval{eval.ID, entry.Description, entry.Tags, entry.Metadata, manifest.Needs(entry), entry.Loc}); err != nil {
			return err
		}
	}
	return nil
}

func listAsTable(out io.Writer, selected *plan.Plan) error {
	table, rows := newTable(out), 0
	for eval := range selected.EachEval() {
		table.row(eval.ID, strings.TrimSpace(eval.Entry.Description+describeTags(eval.Entry.Tags)))
		if rows++; rows%rowsAlignedAtOnce == 0 {
			if err := table.Flush(); err != nil {
				return err
			}
		}
	}
	return table.Flush()
}

func describeTags(tags []string) string {
	if len(tags) == 0 {
		return ""
	}
	return " [" + strings.Join(tags, ", ") + "]"
}
