package agent

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/internal/modeltest"
	"github.com/wasmeval/wasmeval/hostfns/spend"
)

// BenchmarkTurn compares a turn with a bare request that parses nothing. Both include the server's time.
func BenchmarkTurn(b *testing.B) {
	body := modeltest.Completion("hello")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }))
	defer server.Close()
	ctx, cancel := context.WithTimeout(b.Context(), time.Hour)
	defer cancel()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	env := variables("OPENAI_BASE_URL="+server.URL, "OPENAI_API_KEY="+canary)
	env.Retries, env.Ledger = DefaultRetries, spend.NewLedger(spend.Options{MaxTokens: 1 << 50})
	agent := mustOpen(b, Config{Spec: "openai:gpt-5"}, env)

	run := func(send func() error) func(*testing.B) {
		return func(b *testing.B) {
			b.ReportAllocs()
			b.SetParallelism(32)
			b.RunParallel(func(loop *testing.PB) {
				for loop.Next() {
					if err := send(); err != nil {
						b.Error(err)
					}
				}
			})
		}
	}
	b.Run("bare", run(func() error {
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, server.URL, bytes.NewReader([]byte(`{"model":"gpt-5","messages":[{"role":"user","content":"hi"}]}`)))
		request.Header = http.Header{"Authorization": {"Bearer " + canary}, "Content-Type": {"application/json"}}
		response, err := client.Do(request)
		if err == nil {
			defer response.Body.Close()
			_, err = io.ReadAll(response.Body)
		}
		return err
	}))
	b.Run("openai", run(func() error {
		_, err := agent.NewSession(SessionOptions{ID: "s"}).Send(ctx, text("hi"))
		return err
	}))
}
