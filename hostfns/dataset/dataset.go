// Package dataset reads the files that evals load: JSON, JSON Lines, YAML, CSV,
// TSV and text.
package dataset

import (
	"bytes"
	"path"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// File is a file's bytes and how to read them.
type File struct {
	Data []byte
	// Format is json, jsonl, yaml, csv, tsv or text. If empty, the extension decides.
	Format string
}

// Row is one record of a data set.
type Row struct {
	Value wire.Raw
	// Line is where the record starts, from 1.
	Line int
}

// content is a parsed file. Its rows are slices of its document.
type content struct {
	document wire.Raw
	rows     []Row
}

// FormatOf returns the format that a file's extension implies, or "".
func FormatOf(name string) string {
	switch extension := strings.ToLower(path.Ext(name)); extension {
	case ".json", ".jsonl", ".yaml", ".csv", ".tsv":
		return extension[1:]
	case ".ndjson":
		return "jsonl"
	case ".yml":
		return "yaml"
	case ".tab":
		return "tsv"
	case ".txt", ".text", ".md":
		return "text"
	}
	return ""
}

// Text returns a file as UTF-8, without its byte-order mark. The name is for errors.
func Text(name string, data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fault.New(fault.Usage, "%s: %w", name, err)
	}
	if isText(text) {
		return text, nil
	}
	line := 1
	for candidate := range bytes.Lines(text) {
		if !isText(candidate) {
			break
		}
		line++
	}
	return nil, errorAt(name, line, "this is not UTF-8 text").WithHint("save the file with the encoding UTF-8")
}

func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// Rows returns a file's records as JSON. The name gives the format, unless the
// file has one, and appears in errors.
func Rows(name string, file File) ([]Row, error) {
	parsed, err := parse(name, file)
	if err != nil {
		return nil, err
	}
	return parsed.list(name)
}

// Document returns a JSON or YAML file as JSON, and any other as an array of its rows.
func Document(name string, file File) (wire.Raw, error) {
	parsed, err := parse(name, file)
	return parsed.document, err
}

func (c content) list(name string) ([]Row, error) {
	if c.document.Kind() != '[' {
		return nil, fault.New(fault.Usage, "%s holds one value, not a list of rows", name).
			WithHint("make its top level a list, or load it whole")
	}
	return c.rows, nil
}

func parse(name string, file File) (content, error) {
	format := file.Format
	if format == "" {
		format = FormatOf(name)
	}
	var read func(name string, text []byte) (content, error)
	switch format {
	case "json":
		read = parseJSON
	case "jsonl":
		read = parseJSONLines
	case "yaml":
		read = parseYAML
	case "csv", "tsv":
		read = func(name string, text []byte) (content, error) { return parseTable(name, text, format == "tsv") }
	case "text":
		read = parseLines
	default:
		return content{}, fault.New(fault.Usage, "cannot tell how to read %s", name).
			WithHint("give one of the formats json, jsonl, yaml, csv, tsv and text, or use it as the extension")
	}
	text, err := Text(name, file.Data)
	if err != nil {
		return content{}, err
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		text = []byte(strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(string(text)))
	}
	if err := admit(name, format, text); err != nil {
		return content{}, err
	}
	parsed, err := read(name, text)
	// An export that failed must not pass for a data set with nothing to check.
	if err == nil && format != "text" && string(parsed.document) == "[]" && !bytes.Contains(text, []byte("[")) {
		return content{}, fault.New(fault.Usage, "%s has no rows", name).WithHint("if that is meant, use a JSON file that holds []")
	}
	return parsed, err
}

func parseLines(_ string, text []byte) (content, error) {
	var list listWriter
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if line = bytes.TrimRight(line, " \t\n"); len(line) > 0 {
			list.startRow(number)
			list.out = wire.AppendString(list.out, line)
		}
	}
	return list.finish(), nil
}

func errorAt(name string, line int, format string, args ...any) *fault.Error {
	return fault.New(fault.Usage, "%s:%d: "+format, append([]any{name, line}, args...)...)
}
