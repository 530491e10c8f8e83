package transcript

import (
	"slices"
	"strings"
)

// Messages returns the assistant's messages that are not blank. Adjacent
// assistant events are chunks of one message.
func (t *Turn) Messages() []string {
	var messages []string
	var chunks []string
	for i := range t.Events {
		if !t.Events[i].fromAssistant() {
			continue
		}
		chunks = append(chunks, t.Events[i].Text)
		if i+1 < len(t.Events) && t.Events[i+1].fromAssistant() {
			continue
		}
		if message := strings.Join(chunks, ""); strings.TrimSpace(message) != "" {
			messages = append(messages, message)
		}
		chunks = chunks[:0]
	}
	return messages
}

// Failure returns the text of the last error event.
func (t *Turn) Failure() string {
	for i := len(t.Events) - 1; i >= 0; i-- {
		if t.Events[i].Type == Error {
			return t.Events[i].Message
		}
	}
	return ""
}

func (e *Event) fromAssistant() bool { return e.Type == Message && e.Role == Assistant }

// Offers reports whether the request has an option with that id.
func (r *InputRequest) Offers(id string) bool {
	return slices.ContainsFunc(r.Options, func(option Option) bool { return option.ID == id })
}
