package conformance

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// scripts are the agent's turns, by prompt. It repeats any other prompt.
var scripts = map[string]string{
	"tools": `{"status": "completed", "sessionId": "s-1", "toolObservability": true,
		"usage": {"inputTokens": 100, "outputTokens": 50, "costUSD": 0.01}, "events": [
		{"type": "thinking", "text": "Let me look"},
		{"type": "action.called", "callId": "1", "name": "Read", "tool": "file_read", "input": {"path": "a.txt", "lines": 10, "tags": ["x", "y"]}},
		{"type": "action.result", "callId": "1", "status": "completed", "output": "text"},
		{"type": "action.called", "callId": "2", "name": "Bash", "tool": "shell", "input": {"command": "false"}},
		{"type": "action.result", "callId": "2", "status": "failed"},
		{"type": "action.called", "callId": "3", "name": "load_skill", "input": {"skill": "pdf"}},
		{"type": "action.result", "callId": "3", "status": "completed"},
		{"type": "subagent.called", "callId": "4", "name": "researcher", "remoteUrl": "https://agents.example/r"},
		{"type": "subagent.completed", "callId": "4", "status": "completed"},
		{"type": "message", "role": "assistant", "text": "All done"}]}`,
	"approve": `{"status": "waiting", "events": [
		{"type": "input.requested", "request": {"id": "r1", "prompt": "Pay?", "action": "pay", "input": {"amount": 5}, "options": [{"id": "yes"}, {"id": "no"}]}},
		{"type": "input.requested", "request": {"id": "r2", "prompt": "Mail it?", "action": "mail", "options": [{"id": "yes"}, {"id": "no"}]}}]}`,
	"fail": `{"status": "failed", "events": [{"type": "error", "message": "out of luck"}]}`,
}

// serve starts the scripted agent and judge, and returns their address.
func serve(t *testing.T) string {
	t.Helper()
	mux := http.NewServeMux()
	mux.Handle("POST /agent", scriptedAgent{meeting: make(chan struct{})})
	mux.HandleFunc("POST /v1/chat/completions", scriptedJudge)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

type scriptedAgent struct{ meeting chan struct{} }

func (a scriptedAgent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var input transcript.Input
	if !readJSON(w, r, &input) {
		return
	}
	if script, found := scripts[input.Text]; found {
		writeJSON(w, wire.Raw(script))
		return
	}
	if input.Text == "refuse" {
		http.Error(w, "refused", http.StatusBadRequest)
		return
	}
	turn := transcript.Turn{
		Status: transcript.Completed, ToolObservability: true,
		Usage:  &transcript.Usage{InputTokens: 1, OutputTokens: 1, CostUSD: new(0.0)},
		Events: []transcript.Event{{Type: transcript.Message, Role: transcript.Assistant, Text: a.reply(input)}},
	}
	if input.Schema != nil {
		turn.Data = wire.Raw(`{"name": "Ada", "age": 36}`)
	}
	writeJSON(w, turn)
}

func (a scriptedAgent) reply(input transcript.Input) string {
	var parts []string
	for _, response := range input.Responses {
		if response.OptionID != "" {
			parts = append(parts, response.RequestID+" chose "+response.OptionID)
		} else {
			parts = append(parts, response.RequestID+" said "+response.Text)
		}
	}
	for _, file := range input.Files {
		parts = append(parts, fmt.Sprintf("%s: %s", file.Filename, file.Data))
	}
	if len(parts) > 0 {
		return strings.Join(parts, "; ")
	}
	if input.Text != "meet" {
		return input.Text
	}
	select {
	case a.meeting <- struct{}{}:
	case <-a.meeting:
	case <-time.After(30 * time.Second):
		return "alone"
	}
	return "met"
}

func scriptedJudge(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model    string `json:"model"`
		Messages []struct {
			Content string `json:"content"`
		} `json:"messages"`
	}
	if !readJSON(w, r, &request) {
		return
	}
	prompt := request.Messages[len(request.Messages)-1].Content
	_, submission, _ := strings.Cut(prompt, "<submission-")
	verdict := `{"reasons": "scripted", "choice": "N"}`
	switch {
	case strings.Contains(submission, "garble"):
		verdict = "Y, I suppose"
	case strings.Contains(prompt, "<expected-"):
		verdict = `{"reasons": "scripted", "choice": "A"}`
	case strings.Contains(prompt, "<source-"):
		verdict = `{"reasons": "scripted", "choice": "B"}`
	case strings.Contains(prompt, "<criterion2-"):
		verdict = `{"verdicts": [{"criterion": 1, "reasons": "it does", "met": true}, {"criterion": 2, "reasons": "it does not", "met": false}]}`
	case strings.Contains(submission, "hello") && request.Model != "harsh":
		verdict = `{"reasons": "scripted", "choice": "Y"}`
	}
	writeJSON(w, map[string]any{
		"choices": []any{map[string]any{"finish_reason": "stop", "message": map[string]any{"role": "assistant", "content": verdict}}},
		"usage":   map[string]any{"prompt_tokens": 1, "completion_tokens": 1},
	})
}

func readJSON(w http.ResponseWriter, r *http.Request, target any) bool {
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = wire.Unmarshal(body, target)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
	return err == nil
}

func writeJSON(w http.ResponseWriter, value any) {
	body, _ := wire.Marshal(value)
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body)
}
