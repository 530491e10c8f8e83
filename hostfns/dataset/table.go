package dataset

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const (
	// sampledRecords is how much of a table is read to tell its separator and header.
	sampledRecords  = 64
	mostTitleRows   = 10
	tableSeparators = ",;\t|"
)

// tableRecord is a line of cells, or several lines if a cell is quoted.
type tableRecord struct {
	cells []string
	line  int
}

// layout is one way to read the start of a table.
type layout struct {
	separator rune
	// spaced means that a space follows each separator, as in typed text.
	spaced bool
	sample []tableRecord
	// header indexes sample. Anything before it is a title.
	header int
	// regular means that every sampled row after the header has the header's width.
	regular bool
}

func parseTable(name string, text []byte, tabs bool) (content, error) {
	separators := []rune(tableSeparators)
	if tabs && bytes.IndexByte(text, '\t') >= 0 {
		separators = []rune{'\t'}
	} else if tabs {
		separators = []rune{'\t', ',', ';'}
	}
	// Excel's way to name the separator. The newline stays, so that lines keep their numbers.
	if rest, named := bytes.CutPrefix(text, []byte("sep=")); named && len(rest) > 1 && rest[1] == '\n' && strings.Contains(tableSeparators, string(rest[:1])) {
		separators, text = []rune{rune(rest[0])}, rest[1:]
	}
	chosen, err := chooseLayout(name, text, separators)
	if err != nil {
		return content{}, err
	}
	var list listWriter
	var columns []string
	index := -1
	err = chosen.read(name, text, func(row tableRecord) (err error) {
		switch index++; {
		case index < chosen.header:
		case index == chosen.header:
			columns, err = columnNames(name, row)
		case len(list.out) > mostOutput(text):
			err = errorAt(name, row.line, "the column names make this file far larger than it looks").WithHint("shorten the header")
		default:
			err = appendRow(&list, name, columns, row)
		}
		return err
	})
	if err != nil {
		return content{}, err
	}
	return list.finish(), nil
}

// read visits each record that has a cell with something in it.
func (l layout) read(name string, text []byte, visit func(tableRecord) error) error {
	if l.separator == '\t' && !hasQuotedCells(text) {
		number := 0
		for line := range bytes.SplitSeq(text, []byte("\n")) {
			number++
			if row := (tableRecord{strings.Split(string(line), "\t"), number}); row.filled() > 0 {
				if err := visit(row); err != nil {
					return err
				}
			}
		}
		return nil
	}
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = l.separator, -1, l.spaced
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return errorAt(name, syntax.StartLine, "%w", syntax.Err).
				WithHint(`put quotes around the whole cell, and double each quote inside it: "a ""quoted"" word"`)
		} else if err != nil {
			return fault.New(fault.Usage, "%s: %w", name, err)
		}
		line, _ := reader.FieldPos(0)
		if row := (tableRecord{cells, line}); row.filled() > 0 {
			if err := visit(row); err != nil {
				return err
			}
		}
	}
}

// hasQuotedCells tells a spreadsheet's tab-separated text, which quotes as CSV
// does, from the plain kind, in which a quote is a character like any other.
func hasQuotedCells(text []byte) bool {
	if bytes.IndexByte(text, '"') < 0 {
		return false
	}
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = '\t', -1, true
	for {
		if _, err := reader.Read(); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

func (r tableRecord) filled() int {
	count := 0
	for _, cell := range r.cells {
		if strings.TrimSpace(cell) != "" {
			count++
		}
	}
	return count
}

// chooseLayout prefers the separator that splits the table evenly into the most columns.
func chooseLayout(name string, text []byte, separators []rune) (layout, error) {
	var best layout
	for i, separator := range separators {
		if candidate := sampleLayout(name, text, separator); i == 0 || candidate.rank() > best.rank() {
			best = candidate
		}
	}
	if best.header == 0 {
		return best, nil
	}
	title, header := best.sample[best.header-1], best.sample[best.header]
	setApart := header.line > title.line+1
	if !header.readsAsHeader() || !setApart && !strings.ContainsAny(strings.TrimSpace(title.cells[0]), " #") {
		return best, errorAt(name, best.sample[0].line, "cannot tell whether this line is a title or the header, as line %d has more cells", header.line).
			WithHint("delete a title; otherwise name every column, and put quotes around each cell that holds %q", best.separator)
	}
	return best, nil
}

func sampleLayout(name string, text []byte, separator rune) layout {
	firstLine, _, _ := bytes.Cut(bytes.TrimLeft(text, "\n"), []byte("\n"))
	separators := bytes.Count(firstLine, []byte(string(separator)))
	found := layout{
		separator: separator,
		spaced:    separator != '\t' && separators > 0 && separators == bytes.Count(firstLine, []byte(string(separator)+" ")),
	}
	// An error ends the sample. It is reported if this separator is the one.
	_ = found.read(name, text, func(row tableRecord) error {
		if found.sample = append(found.sample, row); len(found.sample) == sampledRecords {
			return io.EOF
		}
		return nil
	})
	for header := 0; header < min(len(found.sample), mostTitleRows+1); header++ {
		first, rest := found.sample[header], found.sample[header+1:]
		regular := !slices.ContainsFunc(rest, func(row tableRecord) bool { return len(row.cells) != len(first.cells) })
		isTitle := first.filled() == 1 && strings.TrimSpace(first.cells[0]) != ""
		if isTitle || strings.HasPrefix(first.cells[0], "# ") && !regular {
			continue
		}
		if header == 0 || regular && len(rest) > 0 {
			found.header, found.regular = header, regular
		}
		break
	}
	return found
}

func (l layout) rank() int {
	if len(l.sample) == 0 {
		return 0
	}
	width := len(l.sample[l.header].cells)
	if l.regular {
		return 1<<30 + width
	}
	return width
}

// readsAsHeader is false for a row that is more likely data.
func (r tableRecord) readsAsHeader() bool {
	return !slices.ContainsFunc(r.cells, func(cell string) bool {
		cell = strings.TrimSpace(cell)
		return cell != "" && (strings.Trim(cell, "0123456789+-.,") == "" || strings.ContainsAny(cell[len(cell)-1:], ".?!"))
	})
}

func columnNames(name string, header tableRecord) ([]string, error) {
	columns := make([]string, len(header.cells))
	seen := map[string]bool{}
	for i, cell := range header.cells {
		columns[i] = strings.TrimSpace(cell)
		if columns[i] != "" && seen[columns[i]] {
			return nil, errorAt(name, header.line, "two columns are called %.80q", columns[i]).
				WithHint("the first row must give each column a name of its own")
		}
		seen[columns[i]] = true
	}
	return columns, nil
}

func appendRow(list *listWriter, name string, columns []string, row tableRecord) error {
	if len(columns) > 1 && slices.EqualFunc(columns, row.cells, func(column, cell string) bool { return column == strings.TrimSpace(cell) }) {
		// Files that were joined end to end repeat their header.
		return nil
	}
	for i := range max(len(columns), len(row.cells)) {
		if i >= len(row.cells) && columns[i] != "" || i >= len(columns) && strings.TrimSpace(row.cells[i]) != "" {
			return errorAt(name, row.line, "this row has %d cells, but the header has %d", len(row.cells), len(columns)).
				WithHint("put quotes around a cell that holds the separator, and delete any notes around the table")
		}
	}
	list.startRow(row.line)
	opening := byte('{')
	for i, cell := range row.cells[:min(len(columns), len(row.cells))] {
		if columns[i] == "" {
			// A data frame's row numbers come first, under no name.
			if strings.TrimSpace(cell) == "" || i == 0 && strings.Trim(cell, "0123456789") == "" {
				continue
			}
			return errorAt(name, row.line, "column %d holds %.80q but has no name", i+1, cell).WithHint("name it in the header")
		}
		list.out = append(wire.AppendString(append(list.out, opening), columns[i]), ':')
		list.out, opening = wire.AppendString(list.out, cell), ','
	}
	list.out = append(list.out, '}')
	return nil
}
