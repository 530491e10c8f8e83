package coding

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/wasmeval/wasmeval/hostfns/internal/nesting"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// parseLines builds a turn from JSON Lines. Its status stays empty if no line ends it.
func parseLines[Line any](stream []byte, add func(*transcript.Turn, Line) error) (transcript.Turn, error) {
	var turn transcript.Turn
	number := 0
	for text := range bytes.Lines(stream) {
		if number++; len(bytes.TrimSpace(text)) == 0 {
			continue
		}
		var line Line
		err := cmp.Or(nesting.Check(text), wire.Unmarshal(text, &line))
		if err == nil {
			err = add(&turn, line)
		}
		if err != nil {
			return transcript.Turn{}, fmt.Errorf("line %d: %w; it began %.80q", number, err, text)
		}
	}
	return turn, nil
}

func addEvent(turn *transcript.Turn, event transcript.Event) {
	turn.Events = append(turn.Events, event)
}

// addMessage keeps two messages in a row from running together, as adjacent chunks do.
func addMessage(turn *transcript.Turn, text string) {
	if count := len(turn.Events); count > 0 && turn.Events[count-1].Type == transcript.Message {
		turn.Events[count-1].Text += "\n\n"
	}
	addEvent(turn, transcript.Event{Type: transcript.Message, Role: transcript.Assistant, Text: text})
}

func addResult(turn *transcript.Turn, id string, output wire.Raw, failed bool) {
	status := transcript.Completed
	if failed {
		status = transcript.Failed
	}
	addEvent(turn, transcript.Event{Type: transcript.ActionResult, CallID: id, Output: output, Status: status})
}

// lastMessage is the CLI's last message alone. Turn.Messages would join it to one just before.
func lastMessage(turn transcript.Turn) wire.Raw {
	for _, event := range slices.Backward(turn.Events) {
		if event.Type == transcript.Message {
			return wire.Raw(event.Text)
		}
	}
	return nil
}
