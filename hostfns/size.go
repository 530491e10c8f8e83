package hostfns

import (
	"unicode/utf8"

	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// inputSize is about what an input adds to a record.
func inputSize(input *transcript.Input) int {
	if input == nil {
		return 0
	}
	size := len(input.Text) + len(input.Schema) + filesSize(input.Files)
	for _, response := range input.Responses {
		size += entryBytes + len(response.RequestID) + len(response.OptionID) + len(response.Text)
	}
	return size
}

func filesSize(files []transcript.File) int {
	size := 0
	for _, file := range files {
		size += entryBytes + len(file.Filename) + len(file.MimeType) + len(file.Data)/3*4
	}
	return size
}

// turnSize is about what a turn adds to a record.
func turnSize(turn *transcript.Turn) int {
	if turn == nil {
		return 0
	}
	size := len(turn.Data) + len(turn.SessionID)
	for i := range turn.Events {
		event := &turn.Events[i]
		size += entryBytes + len(event.Input) + len(event.Output) + filesSize(event.Files)
		for _, text := range textsOf(event) {
			size += len(text)
		}
		if request := event.Request; request != nil {
			size += len(request.ID) + len(request.Prompt) + len(request.Display) + len(request.Action) + len(request.Input)
			for _, option := range request.Options {
				size += entryBytes + len(option.ID) + len(option.Label)
			}
		}
	}
	return size
}

func textsOf(e *transcript.Event) [9]string {
	return [...]string{e.Role, e.Text, e.CallID, e.Name, e.Tool, string(e.Status), e.RemoteURL, e.Reason, e.Message}
}

// asJournaled returns a valid turn as a replay will read it. The journal formats
// JSON and mends broken text, and either would otherwise change the fuel.
func asJournaled(turn *transcript.Turn) (*transcript.Turn, error) {
	if isPlainText(turn) {
		return turn, nil
	}
	written, err := wire.Marshal(turn)
	if err != nil {
		return nil, err
	}
	var read transcript.Turn
	if err := wire.Unmarshal(written, &read); err != nil {
		return nil, err
	}
	return &read, nil
}

func isPlainText(turn *transcript.Turn) bool {
	for i := range turn.Events {
		event := &turn.Events[i]
		if event.Input != nil || event.Output != nil || event.Request != nil || event.Files != nil {
			return false
		}
		for _, text := range textsOf(event) {
			if !utf8.ValidString(text) {
				return false
			}
		}
	}
	return turn.Data == nil && utf8.ValidString(turn.SessionID)
}
