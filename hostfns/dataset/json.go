package dataset

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/nesting"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// jsonReader reads values and keeps count of lines.
type jsonReader struct {
	name    string
	text    []byte
	decoder *jsontext.Decoder
	counted int
	line    int
}

func newJSONReader(name string, text []byte) *jsonReader {
	return &jsonReader{name: name, text: text, decoder: jsontext.NewDecoder(bytes.NewBuffer(text), wire.Options), line: 1}
}

func (r *jsonReader) lineAt(offset int) int {
	if offset = min(offset, len(r.text)); offset > r.counted {
		r.line += bytes.Count(r.text[r.counted:offset], []byte("\n"))
		r.counted = offset
	}
	return r.line
}

// nextLine is the line on which the next value starts.
func (r *jsonReader) nextLine() int {
	return r.lineAt(len(r.text) - len(bytes.TrimLeft(r.text[r.decoder.InputOffset():], ", \t\n")))
}

// appendValue copies the next value, without its white space.
func (r *jsonReader) appendValue(out []byte) ([]byte, error) {
	value, err := r.decoder.ReadValue()
	if err == nil {
		err = nesting.Check(value)
	}
	if err != nil {
		return out, err
	}
	return jsontext.AppendFormat(out, value, wire.Options)
}

func (r *jsonReader) atEnd() bool {
	return len(bytes.TrimLeft(r.text[r.decoder.InputOffset():], " \t\n")) == 0
}

// invalid reports a syntax error where the decoder found it.
func (r *jsonReader) invalid(err error) *fault.Error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		r.lineAt(int(syntax.ByteOffset))
	}
	return invalidJSON(r.name, r.line, err)
}

func invalidJSON(name string, line int, err error) *fault.Error {
	return errorAt(name, line, "invalid JSON: %w", cause(err)).
		WithHint("JSON allows no comments, trailing commas, single quotes, NaN or code fences")
}

func cause(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the file ends too soon")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && syntax.Err != nil {
		return syntax.Err
	}
	return err
}

func parseJSON(name string, text []byte) (content, error) {
	reader := newJSONReader(name, text)
	parsed, err := reader.document()
	if errors.Is(err, errTooManyRows) {
		return content{}, tooLarge(name, err)
	} else if err != nil {
		return content{}, reader.invalid(err)
	}
	if !reader.atEnd() {
		return content{}, errorAt(name, reader.nextLine(), "more text follows the JSON value").
			WithHint("if the file has a value on each line, load it as JSON Lines (.jsonl)")
	}
	return parsed, nil
}

func (r *jsonReader) document() (parsed content, err error) {
	if r.decoder.PeekKind() != '[' {
		parsed.document, err = r.appendValue(nil)
		return parsed, err
	}
	var list listWriter
	_, err = r.decoder.ReadToken()
	for err == nil && r.decoder.PeekKind() != ']' {
		if len(list.rows) == mostRows {
			return parsed, errTooManyRows
		}
		list.startRow(r.nextLine())
		list.out, err = r.appendValue(list.out)
	}
	if err != nil {
		return parsed, err
	}
	_, err = r.decoder.ReadToken()
	return list.finish(), err
}

func parseJSONLines(name string, text []byte) (content, error) {
	reader := newJSONReader(name, text)
	list := listWriter{out: make([]byte, 0, len(text)+2)}
	for ended := 0; !reader.atEnd(); ended = reader.lineAt(int(reader.decoder.InputOffset())) {
		line := reader.nextLine()
		if line == ended {
			return content{}, errorAt(name, line, "more text follows the JSON value").WithHint("put one value on each line")
		}
		list.startRow(line)
		var err error
		if list.out, err = reader.appendValue(list.out); err != nil {
			// A cut line is noticed on the next, so name the start of the value.
			return content{}, invalidJSON(name, line, err)
		}
	}
	parsed := list.finish()
	if len(parsed.rows) == 1 && bytes.HasPrefix(parsed.rows[0].Value, []byte("[{")) {
		// One array of objects is a JSON file under the wrong name, not a data set of one row.
		return parseJSON(name, text)
	}
	return parsed, nil
}
