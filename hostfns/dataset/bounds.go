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
	mostHeld       = 1 << 30
	bytesPerRow    = 32
)

var (
	errTooManyRows = errors.New("it has more than 4 million rows")
	errLibraryFull = errors.New("the pack's other data sets already take 1 GiB")
)

// mostOutput bounds the JSON made from a file, as aliases and long column names
// let a small file stand for a vast one.
func mostOutput(text []byte) int { return min(8<<20+32*len(text), 256<<20+len(text)) }

func admit(name, format string, text []byte) error {
	marks, most := "", 0
	switch format {
	case "json":
		return nil
	case "csv", "tsv":
		marks, most = tableSeparators, mostSeparators
	case "yaml":
		marks, most = ",:-?[{", mostYAMLMarks
	}
	if bytes.Count(text, []byte("\n")) > mostRows {
		return tooLarge(name, errTooManyRows)
	}
	count := 0
	for _, mark := range []byte(marks) {
		count += bytes.Count(text, []byte{mark})
	}
	if count > most {
		return tooLarge(name, fmt.Errorf("it has more than %d million of the characters %q", most/1_000_000, marks))
	}
	return nil
}

func tooLarge(name string, why error) error {
	return fault.New(fault.Usage, "%s is too large to load: %w", name, why).WithHint("split it up; JSON Lines takes the least memory")
}
