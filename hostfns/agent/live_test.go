package agent_test

import (
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/judge"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const llamaKey = "live-key-1234"

// startLlama runs llama.cpp's server with a small chat model, and returns its base URL.
func startLlama(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(testenv.Root(t), "bin", "live")
	if output, err := exec.Command(filepath.Join(testenv.Root(t), ".ci", "fetch-model"), dir).CombinedOutput(); err != nil {
		t.Fatalf("fetching the model: %v\n%s", err, output)
	}
	program, err := exec.LookPath("llama-server")
	if err != nil {
		program = filepath.Join(dir, "llama", "bin", "llama-server")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	base := url.URL{Scheme: "http", Host: listener.Addr().String()}
	_ = listener.Close()
	server := exec.Command(program, "--model", filepath.Join(dir, "model.gguf"), "--port", base.Port(), "--api-key", llamaKey,
		"--ctx-size", "2048", "--parallel", "1", "--threads", "1", "--log-verbosity", "1")
	server.Stderr = os.Stderr
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	for range 600 {
		if response, err := http.Get(base.String() + "/health"); err == nil {
			if _ = response.Body.Close(); response.StatusCode == http.StatusOK {
				return base.String() + "/v1"
			}
		}
		time.Sleep(100 * time.Millisecond)
	}
	t.Fatal("llama-server did not start")
	return ""
}

func TestLiveLlamaServer(t *testing.T) {
	testenv.Live(t)
	base := startLlama(t)
	env := agent.Env{Retries: agent.DefaultRetries, Getenv: func(name string) string { return map[string]string{"KEY": llamaKey, "WRONG": "wrong-key"}[name] }}
	config := func(kind string) agent.Config {
		return agent.Config{Spec: kind + ":smollm2", BaseURL: base, APIKeyEnv: "KEY", Temperature: new(0.0), MaxOutputTokens: 60}
	}
	converse := func(t *testing.T, config agent.Config, inputs ...transcript.Input) (turns []transcript.Turn) {
		t.Helper()
		opened, err := agent.New(config, env)
		if err != nil {
			t.Fatal(err)
		}
		defer opened.Close()
		session := opened.NewSession(agent.SessionOptions{})
		for _, input := range inputs {
			turn, err := session.Send(t.Context(), input)
			if err != nil {
				t.Fatal(err)
			}
			t.Logf("%s %q %+v", turn.Status, turn.Messages(), turn.Usage)
			turns = append(turns, turn)
		}
		return turns
	}

	for _, kind := range []string{"openai", "responses", "anthropic"} {
		t.Run(kind, func(t *testing.T) {
			for _, stream := range []bool{false, true} {
				settings := config(kind)
				settings.Stream = stream
				turns := converse(t, settings, transcript.Input{Text: "What is the capital of France? Answer briefly."}, transcript.Input{Text: "And of Italy?"})
				for i, city := range []string{"Paris", "Rome"} {
					if turn := turns[i]; turn.Status != transcript.Completed || !strings.Contains(turn.Messages()[0], city) || turn.Usage.OutputTokens == 0 {
						t.Errorf("stream %v: got %+v, want %s", stream, turn, city)
					}
				}
				if turns[1].Usage.Tokens() <= turns[0].Usage.Tokens() || turns[1].Usage.CacheReadTokens == 0 {
					t.Errorf("stream %v: the second turn's usage does not show the cached history", stream)
				}
			}
			short := config(kind)
			short.MaxOutputTokens = 3
			if turn := converse(t, short, transcript.Input{Text: "Tell me a long story."})[0]; !strings.Contains(turn.Failure(), "cut off") {
				t.Errorf("a truncated reply gave %+v", turn)
			}
			locked := config(kind)
			locked.APIKeyEnv = "WRONG"
			if err := agent.Check(t.Context(), locked, env); err == nil || !fault.From(err, fault.Agent).Fatal {
				t.Errorf("a wrong key gave %v", err)
			}
		})
	}

	t.Run("structured output", func(t *testing.T) {
		schema := wire.Raw(`{"type":"object","properties":{"city":{"enum":["Paris","Rome"]}},"required":["city"],"additionalProperties":false}`)
		if turn := converse(t, config("openai"), transcript.Input{Text: "The capital of France, as JSON.", Schema: schema})[0]; !strings.Contains(string(turn.Data), "Paris") {
			t.Errorf("got %+v", turn)
		}
	})

	// A model this small grades at random: what is tested is that every verdict is well formed.
	t.Run("judge", func(t *testing.T) {
		grader, err := judge.New(judge.Config{
			Spec: "openai:smollm2", BaseURL: base, APIKeyEnv: "KEY", Temperature: new(0.0), MaxOutputTokens: 400,
			Params: map[string]any{"repeat_penalty": 1.3}, // or it repeats itself until it is cut off
		}, env)
		if err != nil {
			t.Fatal(err)
		}
		if err := judge.Preflight(t.Context(), grader); err != nil {
			t.Fatal(err)
		}
		for _, request := range []judge.Request{
			{Method: judge.ClosedQA, Reference: "It names Paris."},
			{Method: judge.Factuality, Reference: "Paris"},
			{Method: judge.Summarizes, Reference: "Paris, on the Seine, has long been the capital of France."},
			{Method: judge.Rubric, Criteria: []judge.Criterion{{Criterion: "It names Paris."}, {Criterion: "It is short."}}},
		} {
			request.Input, request.Material = "What is the capital of France?", "Paris is the capital of France."
			verdict, err := grader.Grade(t.Context(), request)
			if t.Logf("%s: %+v", request.Method, verdict); err != nil || verdict.Reasons == "" || verdict.Usage == nil {
				t.Errorf("%s: %v", request.Method, err)
			}
		}
	})
}
