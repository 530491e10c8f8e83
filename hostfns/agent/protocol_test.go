package agent

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

func TestEventsInAnotherProtocolAreNotGradedAsEmpty(t *testing.T) {
	for event, want := range map[string]string{
		`{"type":"message","role":"assistant","content":"hi"}`:                  `events[0] has "content" where it needs "text"`,
		`{"type":"action.called","callId":"1","name":"f","arguments":{}}`:       `events[0] has "arguments" where it needs "input"`,
		`{"type":"action.result","callId":"1","status":"completed","result":1}`: `events[0] has "result" where it needs "output"`,
		`{"type":"message","role":"assistant","text":"","content":[]}`:          "<nil>",
		`{"type":"action.called","callId":"1","name":"f","at":5}`:               "<nil>",
	} {
		if _, err := decodeTurn([]byte(`{"status":"completed","events":[` + event + `]}`)); fmt.Sprint(err) != want {
			t.Errorf("%s: got %v, want %s", event, err, want)
		}
	}
}

func TestServerOfAnotherProtocolGetsAHint(t *testing.T) {
	for _, test := range []struct {
		scheme     string
		status     int
		body, hint string
	}{
		{"http", 200, `{"reply":"hi"}`, turnHint},
		{"http", 200, "hi", turnHint},
		{"http", 422, `{"detail":"message is required"}`, turnHint},
		{"https", 200, "", "write http://"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, test.body, test.status) }))
		defer server.Close()
		err := sendOnce(t, mustOpen(t, Config{Spec: strings.Replace(server.URL, "http", test.scheme, 1)}, Env{}), "hi")
		if err == nil || !strings.Contains(fault.From(err, fault.Agent).Hint, test.hint) {
			t.Errorf("%+v: got %#v", test, err)
		}
	}
}
