package secret

import (
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

func TestMask(t *testing.T) {
	for text, want := range map[string]string{
		"openai:gpt-5":                           "openai:gpt-5",
		"https://user:p@ss@host/a@b":             "https://host/a@b",
		"ai-sdk:https://host/chat?code=S&v=S":    "ai-sdk:https://host/chat?code=[redacted]&v=[redacted]",
		"exec:API_KEY=S ./agent --token 'S S' x": "exec:API_KEY=[redacted] ./agent --token [redacted] x",
		"exec:./agent --max-tokens 5 --top=3":    "exec:./agent --max-tokens 5 --top=3",
	} {
		if got := Mask(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestDummyKeysLeaveAnswersAlone(t *testing.T) {
	const answer = "x ollama EMPTY 123456 anything"
	if got := (Set{}).With(strings.Fields(answer)...).With("CANARY").Text(answer + " CANARY"); got != answer+" "+Mark {
		t.Errorf("got %q", got)
	}
}

func TestEscapedAndSplitKeys(t *testing.T) {
	secrets := Set{}.With("sk/CANARY")
	if got, want := string(secrets.JSON(wire.Raw(`{"a\\": "\"x\" \u0073k\/CANARY", "sk/CANARY": [1.50]}`))), `{"a\\": "\"x\" [redacted]", "[redacted]": [1.50]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	turn := transcript.Turn{Events: []transcript.Event{
		{Type: transcript.Message, Role: transcript.Assistant, Text: "it is sk/CAN"},
		{Type: transcript.Message, Role: transcript.Assistant, Text: "ARY."},
	}}
	if secrets.Turn(&turn); turn.Messages()[0] != "it is [redacted]." {
		t.Errorf("got %q", turn.Messages())
	}
	if got := secrets.Excerpt("1234 sk/CANARY", 11); strings.Contains(got, "sk/") {
		t.Errorf("a cut leaves part of the key: %q", got)
	}
}
