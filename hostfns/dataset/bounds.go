package dataset

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// Parsing takes memory by the piece rather than by the byte, and a pack's files
// are compressed, so a small pack could otherwise exhaust the host.
const (
	mostRows       = 4_000_000
	mostSeparators = 16_000_000
	mostYAMLMarks  = 2_000_000
	yamlMarks      = ",:-?[{"
)

// Files are parsed once for a whole run, at no attempt's expense. So a run has an
// allowance, in bytes of memory; work that keeps none counts as if it did.
const (
	mostSpent        = 1 << 30
	costPerRow       = 48
	costPerSeparator = 16
	costPerYAMLMark  = 256
)

var errTooManyRows = errors.New("it has more than 4 million rows")

// mostOutput bounds the JSON made from a file, as aliases and long column names
// let a small file stand for a vast one.
func mostOutput(text []byte) int { return min(8<<20+32*len(text), 256<<20+len(text)) }

// pieces are the characters that each give a format's parser work.
type pieces struct {
	marks      string
	most, cost int
}

func piecesOf(format string) pieces {
	switch format {
	case "csv", "tsv":
		return pieces{tableSeparators, mostSeparators, costPerSeparator}
	case "yaml":
		return pieces{yamlMarks, mostYAMLMarks, costPerYAMLMark}
	}
	return pieces{}
}

func (p pieces) in(text []byte) (count int) {
	for _, mark := range []byte(p.marks) {
		count += bytes.Count(text, []byte{mark})
	}
	return count
}

func admit(name, format string, text []byte) error {
	if format != "json" && bytes.Count(text, []byte("\n")) > mostRows {
		return tooLarge(name, errTooManyRows)
	}
	if p := piecesOf(format); p.in(text) > p.most {
		return tooLarge(name, fmt.Errorf("it has more than %d million of the characters %q", p.most/1_000_000, p.marks))
	}
	return nil
}

func parsingCost(file File) int {
	p := piecesOf(file.Format)
	return len(file.Data) + min(p.in(file.Data), p.most)*p.cost
}

// resultCost takes a table or YAML that was refused to have swollen as far as it could.
func resultCost(file File, parsed content, err error) int {
	if err != nil && piecesOf(file.Format).cost > 0 {
		return mostOutput(file.Data)
	}
	return cap(parsed.document) + costPerRow*len(parsed.rows)
}

// overspent stops the run. Which file is one too many depends on timing, so no verdict may rest on it.
func overspent(name string) error {
	return fault.New(fault.Quota, "with %s, the pack's data sets take more than 1 GiB to parse", name).
		WithHint("split the pack, or run fewer of its evals at a time; JSON Lines takes the least").AsFatal()
}

func tooLarge(name string, why error) error {
	return fault.New(fault.Usage, "%s is too large to load: %w", name, why).WithHint("split it up; JSON Lines takes the least memory")
}
