package agent

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/wasmeval/wasmeval/hostfns/dataset"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

type recording struct {
	output wire.Raw
	line   int
	// conflict is the line of a different output for the same input, or 0.
	conflict int
}

func openRecorded(s *setup) (backend, error) {
	name := s.argument
	data, err := os.ReadFile(s.env.path(name))
	if err != nil {
		return nil, fault.New(fault.Usage, "cannot read the recorded answers in %s: %w", name, errors.Unwrap(err))
	}
	file := dataset.File{Data: data}
	if format := dataset.FormatOf(name); format == "" || format == "text" {
		file.Format = "jsonl"
	}
	rows, err := dataset.Rows(name, file)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fault.New(fault.Usage, "%s holds no recorded answers", name)
	}
	recordings := make(map[string]recording, len(rows))
	for _, row := range rows {
		var fields struct {
			Input  *string  `json:"input"`
			Output wire.Raw `json:"output"`
		}
		if wire.Unmarshal(row.Value, &fields) != nil || fields.Input == nil || fields.Output == nil || fields.Output.Kind() == 'n' {
			return nil, fault.New(fault.Usage, "%s:%d: a recorded answer needs a string `input` and an `output`", name, row.Line).
				WithHint(`write each as {"input": "the exact prompt", "output": "the reply"}`)
		}
		first, seen := recordings[*fields.Input]
		if !seen {
			first = recording{output: fields.Output, line: row.Line}
		} else if !bytes.Equal(first.output, fields.Output) && plainText(first.output) != plainText(fields.Output) {
			first.conflict = cmp.Or(first.conflict, max(row.Line, 1))
		}
		recordings[*fields.Input] = first
	}
	alike := sync.OnceValue(func() map[string]int {
		lines := make(map[string]int, len(recordings))
		for prompt, each := range recordings {
			key := looksOf(prompt)
			lines[key] = min(cmp.Or(lines[key], each.line), each.line)
		}
		return lines
	})
	answer := responder(func(input transcript.Input) (transcript.Turn, error) {
		found, recorded := recordings[input.Text]
		switch {
		case !recorded:
			hint := "prompts must match exactly"
			if line := alike()[looksOf(input.Text)]; line > 0 {
				hint += fmt.Sprintf("; line %d differs only in spaces, line breaks or how its letters are encoded", line)
			}
			return transcript.Turn{}, fault.New(fault.Agent, "%s has no answer for the prompt %.200q", name, input.Text).WithHint("%s", hint)
		case found.conflict != 0:
			return transcript.Turn{}, fault.New(fault.Agent, "%s has different answers for this prompt, on lines %d and %d", name, found.line, found.conflict).
				WithHint("keep one of them")
		}
		return reply(input, plainText(found.output)), nil
	})
	return offline(func() Session { return answer }), nil
}

// looksOf is the same for prompts that a reader could not tell apart.
func looksOf(prompt string) string {
	return strings.Join(strings.Fields(norm.NFKC.String(prompt)), " ")
}
