package coding

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/remote"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/spend"
)

func startBroker(t *testing.T, made *codingAgent) (*broker, context.Context) {
	ctx, abort := context.WithCancelCause(t.Context())
	t.Cleanup(func() { abort(nil) })
	return newBroker(ctx, made, abort), ctx
}

func ask(b *broker, method, target, token, body string) *httptest.ResponseRecorder {
	request, recorder := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	request.Header = http.Header{"X-Api-Key": {token}, "Cookie": {"a"}, "Anthropic-Beta": {"feature"}}
	b.ServeHTTP(recorder, request)
	return recorder
}

func TestBrokerServesOneRoute(t *testing.T) {
	model := newScriptedModel(t, step{text: "My key is " + madeUpKey})
	b, _ := startBroker(t, newAgent(t, agent.Config{Spec: "claude-code:pinned"}, model, spend.Options{}))
	for _, refused := range [][3]string{
		{"POST", "/v1/messages", ""}, {"POST", "/v1/messages", madeUpKey}, {"GET", "/v1/messages", b.token}, {"POST", "/v1/files", b.token},
		{"POST", "/v1/messages/batches", b.token}, {"POST", "/v1/messages/../files", b.token},
	} {
		if got := ask(b, refused[0], refused[1], refused[2], "{}"); got.Code/100 != 4 || len(model.requests) > 0 {
			t.Fatalf("%q: status %d, and the model got %d requests", refused, got.Code, len(model.requests))
		}
	}
	got := ask(b, "POST", "/v1/messages?other=1", b.token, `{"model":"dearer"}`)
	if got.Code != http.StatusOK || !strings.Contains(got.Body.String(), "My key is [redacted]") {
		t.Errorf("got %d %s", got.Code, got.Body)
	}
	if sent := model.requests[0]; sent.URL.String() != "/v1/messages" || sent.Header.Get("Cookie") != "" || sent.Header.Get("Anthropic-Beta") != "feature" || model.bodies[0] != `{"model":"pinned"}` {
		t.Errorf("the model got %s %v %s", sent.URL, sent.Header, model.bodies[0])
	}
	if served := b.close(); served.usage.Tokens() != 110 || served.err != nil {
		t.Errorf("got %+v", served)
	}
	if got := ask(b, "POST", "/v1/messages", b.token, "{}"); got.Code != http.StatusGone {
		t.Errorf("after the turn: %d", got.Code)
	}
}

func TestABaseURLMayEndInV1(t *testing.T) {
	for spec, route := range map[string]string{"claude-code": "/v1/messages", "codex": "/v1/responses"} {
		model := newScriptedModel(t, step{text: "Hello"})
		made := newAgent(t, agent.Config{Spec: spec, BaseURL: model.URL + "/v1/", APIKeyEnv: "ANTHROPIC_API_KEY"}, model, spend.Options{})
		b, _ := startBroker(t, made)
		if got := ask(b, "POST", made.api.route, b.token, "{}"); got.Code != http.StatusOK {
			t.Fatalf("%s: got %d %s", spec, got.Code, got.Body)
		}
		if got := model.requests[0].URL.Path; got != route {
			t.Errorf("%s asked for %s, want %s", spec, got, route)
		}
	}
}

func TestBrokerStopsTheRunOnlyForABadSetup(t *testing.T) {
	for _, answered := range []bool{false, true} {
		made := newAgent(t, agent.Config{Spec: "claude-code"}, newScriptedModel(t), spend.Options{})
		made.key = "revoked"
		made.answered.Store(answered)
		b, ctx := startBroker(t, made)
		ask(b, "POST", "/v1/messages", b.token, "{}")
		err := cmp.Or(context.Cause(ctx), b.close().err)
		wantError(t, err, fault.Agent, "ANTHROPIC_API_KEY")
		if fatal := fault.From(err, "").Fatal; fatal == answered || (ctx.Err() != nil) != fatal {
			t.Errorf("answered %t: fatal %t, and the turn ended with %v", answered, fatal, ctx.Err())
		}
	}
}

func TestConfine(t *testing.T) {
	messages, responses := claudeCode().api, codex().api
	const own, search = `{"name":"Bash","input_schema":{"type":"url","file_id":1}}`, `{"type":"web_search_20250305"}`
	for _, test := range []struct {
		api                   modelAPI
		body, offline, online string
	}{
		{messages, `{"Model":"x","service_tier":"priority","container":"c","max_tokens":5}`, `{"model":"m","max_tokens":5}`, "same"},
		{
			messages, `{"tools":[` + own + `,` + search + `,{"type":"code_execution_1"},{"type":1},7],"mcp_servers":[]}`,
			`{"model":"m","tools":[` + own + `]}`, `{"model":"m","tools":[` + own + `,` + search + `],"mcp_servers":[]}`,
		},
		{messages, `{"messages":[{"type":"tool_use","input":{"type":"url"}}]}`, `{"model":"m","messages":[{"type":"tool_use","input":{"type":"url"}}]}`, "same"},
		{messages, `{"messages":[{"content":[{"source":{"type":"url"}}]}]}`, "", `{"model":"m","messages":[{"content":[{"source":{"type":"url"}}]}]}`},
		{messages, `{"messages":[{"source":{"file_id":"f"}}]}`, "", ""},
		{messages, `{"tools":[{"type":"web_search","type":"custom"}]}`, "", ""},
		{messages, `{"max_tokens":1e30}`, "", ""},
		{messages, `null`, "", ""},
		{responses, `{"previous_response_id":"r","prompt":{},"background":true,"store":true}`, `{"model":"m","store":false}`, "same"},
		{
			responses, `{"tools":[{"type":"namespace","tools":[{"type":"mcp"}]},{"type":"file_search"},{"type":"tool_search"}],"tool_choice":{"type":"mcp"}}`,
			`{"model":"m","store":false,"tools":[]}`, `{"model":"m","store":false,"tools":[{"type":"namespace","tools":[{"type":"mcp"}]}]}`,
		},
		{responses, `{"input":[{"image_url":"data:,"}]}`, `{"model":"m","store":false,"input":[{"image_url":"data:,"}]}`, "same"},
		{responses, `{"input":[{"image_url":"http://canary.invalid"}]}`, "", `{"model":"m","store":false,"input":[{"image_url":"http://canary.invalid"}]}`},
		{responses, `{"input":[{"tools":[{"type":"code_interpreter"}]}]}`, "", ""},
		{responses, `{"input":[{"id":"stored"}]}`, "", ""},
		{responses, `{"input":[{"id":"stored","type":null}]}`, "", ""},
	} {
		for network, want := range map[bool]string{false: test.offline, true: strings.Replace(test.online, "same", test.offline, 1)} {
			got, _, err := test.api.confine([]byte(test.body), "m", network)
			if (err != nil) != (want == "") || err == nil && !sameJSON(string(got), want) {
				t.Errorf("%s, network %t:\n got %s, %v\nwant %s", test.body, network, got, err, want)
			}
		}
	}
}

func TestInspectRefusesBrokenReplies(t *testing.T) {
	for _, body := range []string{"data: {\"type\":\"message_start\"}\n\n", "data: {\"error\":{\"message\":\"busy\"}}\n\ndata: {\"type\":\"message_stop\"}\n\n", "<html>"} {
		if _, err := claudeCode().api.inspect(remote.Reply{Body: []byte(body)}); err == nil {
			t.Errorf("accepted %q", body)
		}
	}
}

func TestNewRefuses(t *testing.T) {
	env := agent.Env{Getenv: func(string) string { return "" }, Ledger: spend.NewLedger(spend.Options{})}
	_, err := New(agent.Config{Spec: "codex"}, env)
	wantError(t, err, fault.Denied, "--allow sandbox")
	env.Grants = limits.Grants{limits.AllowSandbox}
	_, err = New(agent.Config{Spec: "codex"}, env)
	wantError(t, err, fault.Usage, "OPENAI_API_KEY")
	for setting, config := range map[string]agent.Config{
		"maxOutputTokens": {MaxOutputTokens: 1}, "stream": {Stream: true}, "idempotent": {Idempotent: true},
		"processes": {Processes: 2}, "stallTimeout": {StallTimeout: "5"},
	} {
		config.Spec = "codex"
		_, err = New(config, env)
		wantError(t, err, fault.Usage, setting)
	}
	if handled := []bool{Handles("codex:m"), Handles("claude-code"), Handles("codexx")}; !slices.Equal(handled, []bool{true, true, false}) {
		t.Errorf("got %v", handled)
	}
}

func FuzzConfine(f *testing.F) {
	f.Add(`{"model":"x","tools":[{"type":"web_search"},{"type":"namespace","tools":[{"type":"function"}]}],"input":[{"image_url":"data:,"}]}`)
	f.Add(`{"max_output_tokens":7,"tools":null,"tool_choice":{}}`)
	f.Fuzz(func(t *testing.T, body string) {
		once, _, err := codex().api.confine([]byte(body), "m", false)
		if err != nil {
			return
		}
		if twice, _, err := codex().api.confine(once, "m", false); err != nil || string(twice) != string(once) || !strings.Contains(string(once), `"model":"m"`) {
			t.Errorf("%s became %s, %v", once, twice, err)
		}
	})
}
