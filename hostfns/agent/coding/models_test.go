package coding

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const madeUpKey = "sk-made-up-4f1c9a77e2b04d6c"

type object = map[string]any

// step is one reply of a scripted model: a call to a tool, or else text.
type step struct {
	tool  string
	input any
	text  string
}

// scriptedModel speaks Messages and Responses on loopback, and keeps what it was sent.
type scriptedModel struct {
	*httptest.Server
	mu       sync.Mutex
	steps    []step
	requests []*http.Request
	bodies   []string
}

func newScriptedModel(t *testing.T, steps ...step) *scriptedModel {
	model := &scriptedModel{steps: steps}
	model.Server = httptest.NewServer(model)
	t.Cleanup(model.Close)
	return model
}

func (m *scriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests, m.bodies = append(m.requests, r), append(m.bodies, string(body))
	if r.Header.Get("X-Api-Key") != madeUpKey && r.Header.Get("Authorization") != "Bearer "+madeUpKey {
		refuse(w, http.StatusUnauthorized, "wrong key")
		return
	}
	if len(m.steps) == 0 {
		refuse(w, http.StatusBadRequest, "the script is over, "+madeUpKey)
		return
	}
	next, id := m.steps[0], fmt.Sprint("call_", len(m.requests))
	m.steps = m.steps[1:]
	events := responsesEvents(next, id)
	if strings.HasSuffix(r.URL.Path, "/messages") {
		events = messagesEvents(next, id)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], wire.Encode(event))
	}
}

func messagesEvents(next step, id string) []object {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": next.text}, "end_turn"
	if next.tool != "" {
		block = object{"type": "tool_use", "id": id, "name": next.tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": string(wire.Encode(next.input))}, "tool_use"
	}
	return []object{
		{"type": "message_start", "message": object{
			"id": "msg_" + id, "type": "message", "role": "assistant", "model": "scripted", "content": []any{}, "usage": object{"input_tokens": 100, "output_tokens": 1},
		}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": 10}},
		{"type": "message_stop"},
	}
}

func responsesEvents(next step, id string) []object {
	item := object{"type": "message", "id": "msg_" + id, "role": "assistant", "content": []object{{"type": "output_text", "text": next.text}}}
	if text, isFreeform := next.input.(string); isFreeform {
		item = object{"type": "custom_tool_call", "call_id": id, "name": next.tool, "input": text}
	} else if next.tool != "" {
		item = object{"type": "function_call", "call_id": id, "name": next.tool, "arguments": string(wire.Encode(next.input))}
	}
	return []object{
		{"type": "response.created", "response": object{"id": "resp_" + id}},
		{"type": "response.output_item.done", "output_index": 0, "item": item},
		{"type": "response.completed", "response": object{"id": "resp_" + id, "usage": object{"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}}},
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sameJSON(a, b string) bool {
	var x, y any
	return wire.Unmarshal([]byte(a), &x) == nil && wire.Unmarshal([]byte(b), &y) == nil && string(wire.Encode(x)) == string(wire.Encode(y))
}
