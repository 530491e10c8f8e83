// Package modeltest is a scripted model server for tests.
package modeltest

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

// Request is what the server received.
type Request struct {
	Path, Body string
	Header     http.Header
}

// Server keeps every request.
type Server struct {
	URL string

	mu       sync.Mutex
	requests []Request
}

// Serve answers with a function, which is given the request's number, from 0.
func Serve(t testing.TB, answer func(w http.ResponseWriter, number int, request Request)) *Server {
	t.Helper()
	s := &Server{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := Request{r.URL.Path, string(body), r.Header}
		s.mu.Lock()
		number := len(s.requests)
		s.requests = append(s.requests, request)
		s.mu.Unlock()
		answer(w, number, request)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Script answers with the bodies in turn, and then repeats the last.
func Script(t testing.TB, bodies ...string) *Server {
	t.Helper()
	return Serve(t, func(w http.ResponseWriter, number int, _ Request) {
		_, _ = io.WriteString(w, bodies[min(number, len(bodies)-1)])
	})
}

// Requests returns those received so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests[:len(s.requests):len(s.requests)]
}

// LastMessage returns the text of the last message of a Chat Completions request.
func (r Request) LastMessage() string {
	var body struct {
		Messages []struct {
			Content string `json:"content"`
		} `json:"messages"`
	}
	if wire.Unmarshal([]byte(r.Body), &body) != nil || len(body.Messages) == 0 {
		return ""
	}
	return body.Messages[len(body.Messages)-1].Content
}

// Completion is a Chat Completions reply of 100 input and 10 output tokens.
func Completion(text string) string {
	quoted, _ := wire.Marshal(text)
	return fmt.Sprintf(`{"choices":[{"message":{"role":"assistant","content":%s},"finish_reason":"stop"}],"usage":{"prompt_tokens":100,"completion_tokens":10}}`, quoted)
}

// Stream is a body of server-sent events.
func Stream(events ...string) string {
	return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n"
}
