package transcript_test

import (
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

func TestValidateNamesWhatIsWrong(t *testing.T) {
	event := func(json string) string {
		return `{"status":"completed","events":[{"type":"compaction"},` + json + `]}`
	}
	for turn, want := range map[string]string{
		`{"events":[]}`: `status is ""`,
		`{"status":"completed","usage":{"inputTokens":-1}}`:                                       "usage",
		`{"status":"completed","usage":{"costUSD":-1}}`:                                           "costUSD",
		`{"status":"waiting","data":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + `}`: "data: values are nested",
		event(`{"type":"action.call"}`):                                                           `events[1]: there is no event type "action.call"; did you mean "action.called"?`,
		event(`{"type":"message","role":"system"}`):                                               "role",
		event(`{"type":"action.called"}`):                                                         "callId is missing",
		event(`{"type":"subagent.called","callId":"1"}`):                                          "name is missing",
		event(`{"type":"action.result","callId":"1"}`):                                            "status",
		event(`{"type":"subagent.completed","callId":"1","status":"rejected"}`):                   "status",
		event(`{"type":"input.requested"}`):                                                       "request is missing",
		event(`{"type":"input.requested","request":{"options":[{}]}}`):                            "options[0].id",
	} {
		var parsed transcript.Turn
		if err := wire.Unmarshal([]byte(turn), &parsed); err != nil {
			t.Fatal(err)
		}
		if err := parsed.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s: got %v, want %s", turn, err, want)
		}
	}
}

func TestToolNamesDependOnTheAgent(t *testing.T) {
	for name, want := range map[string][3]string{
		"Bash": {"shell", "shell", "shell"}, "Read": {"unknown", "file_read", "unknown"},
		"run": {"unknown", "unknown", "shell"}, "LS": {"unknown", "list_dir", "list_dir"},
	} {
		if got := [3]string{transcript.CanonicalTool(name), transcript.ClaudeCodeTool(name), transcript.CodexTool(name)}; got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}
