package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"
)

// modelServer speaks Chat Completions. The model "judge" always says yes,
// "hang" never answers, "slow" takes its time, "blurts" tells its key, and the
// rest echo the prompt.
type modelServer struct {
	*httptest.Server
	agentCalls, judgeCalls atomic.Int64
}

func newModelServer() *modelServer {
	server := &modelServer{}
	server.Server = httptest.NewServer(server)
	return server
}

func (s *modelServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model    string
		Messages []struct{ Content string }
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || len(request.Messages) == 0 {
		http.Error(w, "not a chat request", http.StatusBadRequest)
		return
	}
	reply, calls := request.Messages[len(request.Messages)-1].Content, &s.agentCalls
	if request.Model == "judge" {
		reply, calls = `{"reasons":"It does.","choice":"Y"}`, &s.judgeCalls
	}
	calls.Add(1)
	switch {
	case r.Header.Get("Authorization") == "Bearer wrong-key-0123":
		http.Error(w, `{"error":{"message":"Incorrect API key"}}`, http.StatusUnauthorized)
		return
	case request.Model == "hang":
		<-r.Context().Done()
	case request.Model == "blurts":
		reply = r.Header.Get("Authorization")
	case request.Model == "slow":
		time.Sleep(20 * time.Millisecond)
	}
	writeCompletion(w, reply)
}

func writeCompletion(w http.ResponseWriter, reply string) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{
		"choices": []any{map[string]any{"message": map[string]any{"role": "assistant", "content": reply}, "finish_reason": "stop"}},
		"usage":   map[string]any{"prompt_tokens": 600, "completion_tokens": 400},
	})
}
