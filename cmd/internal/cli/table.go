package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/wasmeval/wasmeval/engine/report"
)

// table lines up cells of untrusted text. Flush reports any error.
type table struct{ *tabwriter.Writer }

func newTable(w io.Writer) table { return table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = report.Inline(cell)
	}
	fmt.Fprintln(t, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
}

// list puts items under one another beside a label, and says how many of the total it left out.
func (t table) list(label string, items []string, total int) {
	for _, item := range items {
		t.row(label, item)
		label = ""
	}
	if total > len(items) {
		t.row(label, fmt.Sprintf("… and %s more", humanize.Comma(int64(total-len(items)))))
	}
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(count)) + " " + noun
}
