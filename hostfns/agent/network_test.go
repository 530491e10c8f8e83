package agent

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/modeltest"
	"github.com/wasmeval/wasmeval/hostfns/internal/remote"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

func TestKeysGoOnlyToTheirOwnURL(t *testing.T) {
	env := variables("OPENAI_API_KEY=ambient-key", "OTHER_KEY=other-key", "OPENAI_BASE_URL=http://ambient.invalid/v1")
	for _, test := range []struct {
		config    Config
		env       Env
		base, key string
	}{
		{Config{}, variables("OPENAI_API_KEY= ambient-key\r\n"), OpenAI.BaseURL, "ambient-key"},
		{Config{}, env, "http://ambient.invalid/v1", "ambient-key"},
		{Config{BaseURL: "http://ambient.invalid/v1/"}, env, "http://ambient.invalid/v1/", "ambient-key"},
		{Config{BaseURL: "http://other.invalid"}, env, "http://other.invalid", ""},
		{Config{BaseURL: OpenAI.BaseURL}, env, OpenAI.BaseURL, ""},
		{Config{BaseURL: "http://other.invalid", APIKeyEnv: "OTHER_KEY"}, env, "http://other.invalid", "other-key"},
	} {
		if endpoint, err := OpenAI.Resolve(test.config, test.env); err != nil || endpoint.BaseURL.String() != test.base || endpoint.Key != test.key {
			t.Errorf("%+v: got %+v, %v", test.config, endpoint, err)
		}
	}
	_, err := OpenAI.Resolve(Config{APIKeyEnv: "OTHER_KEY"}, env)
	expectFault(t, err, fault.Usage, "set baseUrl")
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	elsewhere := modeltest.Script(t, modeltest.Completion("hi"))
	server := modeltest.Serve(t, func(w http.ResponseWriter, _ int, _ modeltest.Request) {
		w.Header().Set("Location", elsewhere.URL)
		w.WriteHeader(http.StatusTemporaryRedirect)
	})
	agent := mustOpen(t, Config{Spec: "anthropic:m"}, variables("ANTHROPIC_API_KEY="+canary, "ANTHROPIC_BASE_URL="+server.URL+"/v1/"))
	expectFault(t, sendOnce(t, agent, "hi"), fault.Agent, "redirects are not followed")
	if sent := server.Requests()[0]; sent.Header.Get("X-Api-Key") != canary || sent.Path != "/v1/messages" || len(elsewhere.Requests()) > 0 {
		t.Errorf("sent %+v, and %d requests elsewhere", sent, len(elsewhere.Requests()))
	}
}

func TestEchoedKeysAreHidden(t *testing.T) {
	escaped := strings.ReplaceAll(canary, "/", `\/`)
	for _, reply := range []struct {
		status int
		body   string
	}{
		{200, modeltest.Completion(canary)},
		{200, modeltest.Stream(`{"choices":[{"delta":{"content":"sk-CAN"}}]}`, `{"choices":[{"delta":{"content":"ARY/1234"}}]}`, "[DONE]")},
		{200, `{"choices":[{"message":{"reasoning":"` + canary + `","tool_calls":[{"id":"` + canary + `","function":{"name":"` + canary + `","arguments":{"k":"` + escaped + `"}}}]}}]}`},
		{200, `{"error":{"message":"` + escaped + `"}}`},
		{200, `{"choices":"` + escaped + `"}`},
		{200, strings.Repeat(" ", 290) + canary},
		{401, `{"error":{"message":"Incorrect API key: ` + escaped + `"}}`},
		{500, `{"detail":"` + escaped + `"}`},
	} {
		server := modeltest.Serve(t, func(w http.ResponseWriter, _ int, _ modeltest.Request) {
			w.WriteHeader(reply.status)
			_, _ = io.WriteString(w, reply.body)
		})
		for _, config := range []Config{
			{BaseURL: server.URL, APIKeyEnv: "K"},
			{BaseURL: server.URL, Headers: map[string]string{"X-Team": "${K}"}},
			{BaseURL: server.URL, Headers: map[string]string{"Authorization": "Token " + canary}},
			{BaseURL: server.URL, Params: object{"api_key": canary}},
			{BaseURL: server.URL + "?key=" + canary},
			{BaseURL: strings.Replace(server.URL, "//", "//me:sk-CANARY%2F1234@", 1)},
		} {
			config.Spec = "openai:m"
			turn, err := mustOpen(t, config, variables("K="+canary)).NewSession(SessionOptions{}).Send(t.Context(), text("hi"))
			if shown := fmt.Sprint(string(wire.Encode(turn)), err); strings.Contains(shown, "CANARY") || !strings.Contains(shown, "[redacted") {
				t.Errorf("%+v: %s", config, shown)
			}
		}
	}
}

func TestWhichFailuresAreRetriedAndWhichStopTheRun(t *testing.T) {
	for _, test := range []struct {
		kind   string
		status int
		body   string
		tries  int
		fatal  bool
	}{
		{"openai", 429, "", 3, false},
		{"openai", 500, "", 3, false},
		{"anthropic", 529, "", 3, false},
		{"openai", 400, `{"error":{"message":"too long"}}`, 1, false},
		{"openai", 401, "", 1, true},
		{"openai", 403, "", 1, true},
		{"openai", 403, `{"error":{"message":"Your input was flagged"}}`, 1, false},
		{"openai", 400, `[{"error":{"message":"API key not valid."}}]`, 1, true},
		{"openai", 400, `{"error":{"message":"m is not a valid model ID"}}`, 1, true},
		{"anthropic", 404, `{"error":{"type":"not_found_error","message":"model: m"}}`, 1, true},
		{"openai", 400, `{"error":{"code":"model_not_found","message":"no"}}`, 1, true},
		{"openai", 429, `{"error":{"code":"insufficient_quota","message":"no"}}`, 1, true},
		{"http", 429, "", 3, false},
		{"http", 503, "", 3, false},
		{"http", 500, "", 1, false},
		{"http", 504, "", 1, false},
		{"ai-sdk", 500, "", 1, false},
	} {
		server := modeltest.Serve(t, func(w http.ResponseWriter, _ int, _ modeltest.Request) {
			w.Header().Set("Retry-After", "0")
			http.Error(w, test.body, test.status)
		})
		fatal := expectFault(t, sendOnce(t, mustOpen(t, configFor(test.kind, server.URL), Env{Retries: 2}), "hi"), fault.Agent, strconv.Itoa(test.status))
		if len(server.Requests()) != test.tries || fatal != test.fatal {
			t.Errorf("%+v: %d tries, fatal %v", test, len(server.Requests()), fatal)
		}
	}
}

func TestServerThatIsDownStopsTheRun(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	config := Config{Spec: server.URL}
	expectFault(t, sendOnce(t, mustOpen(t, config, Env{Retries: 1}), "hi"), fault.Agent, "tried 2 times")
	expectHopeless(t, mustOpen(t, config, Env{}), "cannot be reached")
	expectFault(t, Check(t.Context(), config, Env{}), fault.Agent, "cannot be reached")
}

func TestRetryAfterTheDeadlineIsAnAgentError(t *testing.T) {
	server := modeltest.Serve(t, func(w http.ResponseWriter, _ int, _ modeltest.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := mustOpen(t, configFor("openai", server.URL), Env{Retries: 1}).NewSession(SessionOptions{}).Send(ctx, text("hi"))
	expectFault(t, err, fault.Agent, "a retry in 1h0m0s")
}

func TestRetryThatHangsReportsTheFailureBeforeIt(t *testing.T) {
	t.Parallel()
	done := make(chan struct{})
	defer close(done)
	server := modeltest.Serve(t, func(w http.ResponseWriter, number int, _ modeltest.Request) {
		if number > 0 {
			<-done
		}
		w.WriteHeader(http.StatusBadGateway)
	})
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	_, err := mustOpen(t, configFor("openai", server.URL), Env{Retries: 1}).NewSession(SessionOptions{}).Send(ctx, text("hi"))
	expectFault(t, err, fault.Agent, "502")
}

func TestEndlessReplyIsCut(t *testing.T) {
	server := modeltest.Serve(t, func(w http.ResponseWriter, _ int, _ modeltest.Request) {
		for chunk, err := bytes.Repeat([]byte(" "), remote.MaxReplyBytes/64), error(nil); err == nil; {
			_, err = w.Write(chunk)
		}
	})
	expectFault(t, sendOnce(t, mustOpen(t, configFor("openai", server.URL), Env{Retries: 3}), "hi"), fault.Agent, "more than 64 MiB")
}

func inParallel(count, concurrency int, each func(i int)) {
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i := range count {
		group.Go(func() error { each(i); return nil })
	}
	_ = group.Wait()
}

func TestConcurrencyBacksOffToWhatTheServerBears(t *testing.T) {
	var running atomic.Int64
	server := modeltest.Serve(t, func(w http.ResponseWriter, _ int, _ modeltest.Request) {
		over := running.Add(1) > 4
		if !over {
			time.Sleep(5 * time.Millisecond)
		}
		if running.Add(-1); over {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		_, _ = io.WriteString(w, modeltest.Completion("hi"))
	})
	agent := mustOpen(t, configFor("openai", server.URL), Env{Retries: DefaultRetries})
	inParallel(400, 64, func(int) {
		if err := sendOnce(t, agent, "hi"); err != nil {
			t.Error(err)
		}
	})
	if sent := len(server.Requests()); sent > 700 {
		t.Errorf("sent %d requests for 400 turns", sent)
	}
}

const (
	rateLimited = iota
	serverError
	reset
	cut
	stall
)

// luck gives each kind of failure to 6% of requests.
func luck(request int) int { return rand.New(rand.NewPCG(7, uint64(request))).IntN(100) / 6 }

// flaky fails 30% of requests, in five ways, and otherwise writes what answer returns.
func flaky(t *testing.T, answer func(modeltest.Request) string) *modeltest.Server {
	stalled := make(chan struct{})
	server := modeltest.Serve(t, func(w http.ResponseWriter, number int, request modeltest.Request) {
		w.Header().Set("Retry-After", "0")
		switch body := answer(request); luck(number) {
		case rateLimited:
			http.Error(w, "slow down, "+request.Header.Get("Authorization"), http.StatusTooManyRequests)
		case serverError:
			http.Error(w, "bad luck, "+request.Header.Get("Authorization"), http.StatusInternalServerError)
		case reset:
			connection, _, _ := http.NewResponseController(w).Hijack()
			_ = connection.(*net.TCPConn).SetLinger(0)
			_ = connection.Close()
		case cut:
			_, _ = io.WriteString(w, body[:number%(len(body)/2)])
		case stall:
			<-stalled
		default:
			_, _ = io.WriteString(w, body)
		}
	})
	t.Cleanup(func() { close(stalled) })
	return server
}

// streamedEcho repeats the prompt in two deltas, so that a cut could pass for a shorter answer.
func streamedEcho(request modeltest.Request) string {
	prompt := request.LastMessage()
	return modeltest.Stream(`{"choices":[{"delta":{"content":"`+prompt[:1]+`"}}]}`, `{"choices":[{"delta":{"content":"`+prompt[1:]+`"}}]}`,
		`{"choices":[{"delta":{},"finish_reason":"stop"}]}`, "[DONE]")
}

func TestFlakyStatefulAgentNeverActsTwice(t *testing.T) {
	t.Parallel()
	server := flaky(t, func(request modeltest.Request) string {
		var input turnRequest
		_ = wire.Unmarshal([]byte(request.Body), &input)
		return string(wire.Encode(reply(input.Input, input.Text)))
	})
	agent := mustOpen(t, Config{Spec: server.URL, StallTimeout: "1s"}, Env{Retries: DefaultRetries})
	var answered atomic.Int64
	inParallel(1000, 128, func(i int) {
		turn, err := agent.NewSession(SessionOptions{}).Send(t.Context(), text(strconv.Itoa(i)))
		if err == nil && outline(turn) == "completed | message "+strconv.Itoa(i) {
			answered.Add(1)
		} else if coded := fault.From(err, fault.Guest); coded.Code != fault.Agent || coded.Fatal {
			t.Errorf("%d: got %s, %v", i, outline(turn), err)
		}
	})
	acted := map[string]bool{}
	for number, request := range server.Requests() {
		if acted[request.Body] {
			t.Errorf("sent again: %s", request.Body)
		}
		acted[request.Body] = luck(number) != rateLimited
	}
	if len(acted) != 1000 || answered.Load() < 650 {
		t.Errorf("%d turns arrived and %d were answered", len(acted), answered.Load())
	}
}

func TestConnectionsAreReused(t *testing.T) {
	var connections sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		connections.Store(r.RemoteAddr, true)
		_, _ = io.WriteString(w, modeltest.Completion("hi"))
	}))
	defer server.Close()
	agent := mustOpen(t, configFor("openai", server.URL), Env{})
	inParallel(2000, 64, func(int) { _ = sendOnce(t, agent, "hi") })
	count := 0
	for range connections.Range {
		count++
	}
	if count == 0 || count > 200 {
		t.Errorf("2,000 turns at concurrency 64 used %d connections", count)
	}
}
