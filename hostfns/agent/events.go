package agent

import (
	"encoding/base64"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// The options of a request for approval.
const (
	approve = "approve"
	deny    = "deny"
)

func says(text string) transcript.Event {
	return transcript.Event{Type: transcript.Message, Role: transcript.Assistant, Text: text}
}

func thinks(text string) transcript.Event {
	return transcript.Event{Type: transcript.Thinking, Text: text}
}

func shows(file transcript.File) transcript.Event {
	return transcript.Event{Type: transcript.Message, Role: transcript.Assistant, Files: []transcript.File{file}}
}

func calls(id, name string, input wire.Raw) transcript.Event {
	return transcript.Event{Type: transcript.ActionCalled, CallID: id, Name: name, Tool: transcript.CanonicalTool(name), Input: input}
}

func returns(id string, status transcript.Status, output wire.Raw) transcript.Event {
	return transcript.Event{Type: transcript.ActionResult, CallID: id, Status: status, Output: output}
}

func asksApproval(id, name string, input wire.Raw) transcript.Event {
	return transcript.Event{Type: transcript.InputRequested, Request: &transcript.InputRequest{
		ID: id, Prompt: "Approve " + name + "?", Action: name, Input: input,
		Options: []transcript.Option{{ID: approve, Label: "Approve"}, {ID: deny, Label: "Deny"}},
	}}
}

// approval finds the answer to a request. Anything but the approve option, or
// no answer at all, denies it; free text becomes the reason.
func approval(input transcript.Input, requestID string) (approved bool, reason string) {
	for _, response := range input.Responses {
		if response.RequestID == requestID {
			return response.OptionID == approve, response.Text
		}
	}
	return false, ""
}

func fail(turn *transcript.Turn, why string) {
	turn.Status = transcript.Failed
	turn.Events = append(turn.Events, transcript.Event{Type: transcript.Error, Message: why})
}

// NotJSON is the failure of a turn whose whole reply is not the structured output that was asked for.
const NotJSON = "structured output was asked for, but the reply is not JSON"

// fillData parses the last message of a turn that was asked for structured output.
func fillData(turn *transcript.Turn) {
	var last string
	if messages := turn.Messages(); len(messages) > 0 {
		last = messages[len(messages)-1]
	}
	if data := wire.Raw(strings.TrimSpace(last)); data.IsValid() {
		turn.Data = data
	} else {
		fail(turn, NotJSON)
	}
}

// jsonOrText reads a model's tool arguments, keeping them as a string if they are not JSON.
func jsonOrText(text string) wire.Raw {
	if strings.TrimSpace(text) == "" {
		return wire.Raw("{}")
	}
	if value := wire.Raw(text); value.IsValid() {
		return value
	}
	return wire.Encode(text)
}

// plainText is a JSON string's contents, or any other value as JSON.
func plainText(value wire.Raw) string {
	var text string
	if wire.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

func dataURL(file transcript.File) string {
	return "data:" + file.MimeType + ";base64," + base64.StdEncoding.EncodeToString(file.Data)
}

// fileAt returns the file in a data URL. Any other URL is never fetched: it is kept as a link.
func fileAt(url string) transcript.File {
	if rest, isData := strings.CutPrefix(url, "data:"); isData {
		mimeType, encoded, found := strings.Cut(rest, ";base64,")
		if data, err := base64.StdEncoding.DecodeString(encoded); found && err == nil {
			return transcript.File{MimeType: mimeType, Data: data}
		}
	}
	return transcript.File{MimeType: "text/uri-list", Data: []byte(url)}
}
