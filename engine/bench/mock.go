//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	chatPath  = "/v1/chat/completions"
	judgeName = "bench-judge"
	verdict   = `{\"reasons\":\"It does.\",\"choice\":\"Y\"}`
	turnStart = `{"status":"completed","events":[`
	message   = `{"type":"message","role":"assistant","text":"TEXT"}],"usage":{"inputTokens":20,"outputTokens":10}}`
)

// replies are by path. TEXT stands for what the agent says.
var replies = map[string]string{
	chatPath: `{"id":"c1","object":"chat.completion","created":1,"model":"mock","choices":[{"index":0,"message":{"role":"assistant","content":"TEXT"},` +
		`"finish_reason":"stop"}],"usage":{"prompt_tokens":20,"completion_tokens":10,"total_tokens":30}}`,
	"/v1/responses": `{"id":"r1","object":"response","status":"completed","model":"mock","output":[{"id":"m1","type":"message","role":"assistant",` +
		`"status":"completed","content":[{"type":"output_text","text":"TEXT"}]}],"usage":{"input_tokens":20,"output_tokens":10}}`,
	"/v1/messages": `{"id":"m1","type":"message","role":"assistant","model":"mock","content":[{"type":"text","text":"TEXT"}],` +
		`"stop_reason":"end_turn","usage":{"input_tokens":20,"output_tokens":10}}`,
	"/ai-sdk": "data: " + strings.Join([]string{
		`{"type":"start"}`, `{"type":"text-start","id":"t"}`, `{"type":"text-delta","id":"t","delta":"TEXT"}`,
		`{"type":"text-end","id":"t"}`, `{"type":"finish"}`, "[DONE]",
	}, "\n\ndata: ") + "\n\n",
	"/agent": turnStart + message,
}

// mock answers every API. It shares the cores with the runner that is being
// measured, so it speaks just enough HTTP/1.1, and parses no JSON.
type mock struct {
	net.Listener
	delay    time.Duration
	replies  map[string]framing
	requests atomic.Int64
}

type framing struct{ contentType, before, after string }

func startMock(w workload) (*mock, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	m := &mock{Listener: listener, delay: w.delay, replies: map[string]framing{}}
	for path, reply := range replies {
		before, after, _ := strings.Cut(strings.Replace(reply, turnStart, turnStart+toolEvents(w.events), 1), "TEXT")
		contentType := "application/json"
		if strings.HasPrefix(reply, "data:") {
			contentType = "text/event-stream"
		}
		m.replies[path] = framing{contentType, before + prose(w.replyBytes, 0), after}
	}
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			go m.converse(connection)
		}
	}()
	return m, nil
}

func (m *mock) url() string { return "http://" + m.Addr().String() }

func toolEvents(count int) string {
	var events strings.Builder
	for call := range count / 2 {
		fmt.Fprintf(&events, `{"type":"action.called","callId":"c%d","name":"search","input":{"page":%[1]d}},`+
			`{"type":"action.result","callId":"c%[1]d","status":"completed","output":"nothing"},`, call)
	}
	return events.String()
}

// converse hangs up on a request that it does not know, which fails the measurement.
func (m *mock) converse(connection net.Conn) {
	defer connection.Close()
	reader := bufio.NewReader(connection)
	var body, response []byte
	for {
		path, length, err := readHead(reader)
		reply, known := m.replies[path]
		if err != nil || !known {
			return
		}
		body = slices.Grow(body[:0], length)[:length]
		if _, err := io.ReadFull(reader, body); err != nil {
			return
		}
		m.requests.Add(1)
		time.Sleep(m.delay)
		text := answerIn(body)
		if bytes.Contains(body, []byte(judgeName)) {
			text = []byte(verdict)
		}
		response = fmt.Appendf(response[:0], "HTTP/1.1 200 OK\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n",
			reply.contentType, len(reply.before)+len(text)+len(reply.after))
		response = append(append(append(response, reply.before...), text...), reply.after...)
		if _, err := connection.Write(response); err != nil {
			return
		}
	}
}

func readHead(reader *bufio.Reader) (path string, bodyLength int, err error) {
	line, err := reader.ReadString('\n')
	path, _, _ = strings.Cut(strings.TrimPrefix(line, "POST "), " ")
	for err == nil {
		var header []byte
		if header, err = reader.ReadSlice('\n'); len(header) <= len("\r\n") {
			break
		}
		if name, value, _ := bytes.Cut(header, []byte(":")); bytes.EqualFold(name, []byte("content-length")) {
			bodyLength, err = strconv.Atoi(string(bytes.TrimSpace(value)))
		}
	}
	return path, bodyLength, err
}
