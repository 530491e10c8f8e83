package coding

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/sandbox"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

func claudeCode() cli {
	return cli{
		programs:     []string{"claude", "node"},
		npmPackage:   "@anthropic-ai/claude-code",
		defaultModel: "claude-sonnet-5-5",
		provider:     func(agent.Env) agent.Provider { return agent.Anthropic },
		command:      claudeCommand,
		parse:        func(stream []byte) (transcript.Turn, error) { return parseLines(stream, addClaudeLine) },
		api: modelAPI{
			route: "/v1/messages", lastEvents: []string{"message_stop"}, outputCap: "max_tokens",
			fields: strings.Fields(`messages system tools tool_choice max_tokens stream thinking temperature top_p top_k
				stop_sequences output_config output_format context_management cache_control`),
			networkFields: []string{"mcp_servers"},
			header: func(key string, sent http.Header) http.Header {
				header := agent.Anthropic.Header(key)
				if features := sent.Get("Anthropic-Beta"); features != "" {
					header.Set("Anthropic-Beta", features)
				}
				return header
			},
		},
	}
}

func claudeCommand(call invocation) (sandbox.Command, []sandbox.File) {
	args := []string{"claude", "--print", "--output-format=stream-json", "--verbose", "--dangerously-skip-permissions"}
	option := func(name, value string) {
		if value != "" {
			args = append(args, name+"="+value)
		}
	}
	option("--model", call.Model)
	option("--effort", call.ReasoningEffort)
	option("--append-system-prompt", call.System)
	option("--resume", call.resume)
	option("--json-schema", string(call.schema))
	if turns, set := call.Flags["maxTurns"]; set {
		option("--max-turns", fmt.Sprint(turns))
	}
	if !call.network {
		option("--disallowedTools", "WebSearch,WebFetch")
	}
	return sandbox.Command{Args: args, Env: map[string]string{
		"ANTHROPIC_BASE_URL": call.brokerURL, "ANTHROPIC_API_KEY": call.token,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "IS_SANDBOX": "1",
		// The broker retries, and keeps the time.
		"CLAUDE_CODE_MAX_RETRIES": "0", "API_TIMEOUT_MS": "86400000",
	}}, nil
}

type claudeLine struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	SessionID string `json:"session_id"`
	// Parent is set on a subagent's lines.
	Parent string `json:"parent_tool_use_id"`
	// Message is an object only on the lines that are read here.
	Message    wire.Raw `json:"message"`
	Compaction struct {
		Trigger string `json:"trigger"`
	} `json:"compact_metadata"`
	IsError bool     `json:"is_error"`
	Result  wire.Raw `json:"result"`
	Data    wire.Raw `json:"structured_output"`
}

type claudeBlock struct {
	Type     string   `json:"type"`
	Text     string   `json:"text"`
	Thinking string   `json:"thinking"`
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	Input    wire.Raw `json:"input"`
	CallID   string   `json:"tool_use_id"`
	Content  wire.Raw `json:"content"`
	IsError  bool     `json:"is_error"`
}

func addClaudeLine(turn *transcript.Turn, line claudeLine) error {
	switch line.Type {
	case "assistant", "user":
		return addClaudeMessage(turn, line)
	case "system":
		if line.Subtype == "init" {
			turn.SessionID = line.SessionID
		}
		if line.Subtype == "compact_boundary" {
			addEvent(turn, transcript.Event{Type: transcript.Compaction, Reason: line.Compaction.Trigger})
		}
	case "result":
		if turn.Status = transcript.Completed; line.Data.Kind() != 'n' {
			turn.Data = line.Data
		}
		if line.IsError || line.Subtype != "success" {
			var reason string
			_ = wire.Unmarshal(line.Result, &reason) // The subtype stands in for it.
			turn.Status = transcript.Failed
			addEvent(turn, transcript.Event{Type: transcript.Error, Message: cmp.Or(reason, line.Subtype)})
		}
	}
	return nil
}

func addClaudeMessage(turn *transcript.Turn, line claudeLine) error {
	var message struct {
		Content wire.Raw `json:"content"`
	}
	if err := wire.Unmarshal(line.Message, &message); err != nil || message.Content.Kind() != '[' {
		return err
	}
	var blocks []claudeBlock
	if err := wire.Unmarshal(message.Content, &blocks); err != nil {
		return err
	}
	// A subagent's tool calls count, but its words are not the reply.
	own := line.Type == "assistant" && line.Parent == ""
	for _, block := range blocks {
		switch {
		case block.Type == "text" && own:
			addMessage(turn, block.Text)
		case block.Type == "thinking" && own:
			addEvent(turn, transcript.Event{Type: transcript.Thinking, Text: block.Thinking})
		case strings.HasSuffix(block.Type, "tool_use"):
			if block.ID == "" || block.Name == "" {
				return errors.New("a tool call has no id or no name")
			}
			addEvent(turn, transcript.Event{Type: transcript.ActionCalled, CallID: block.ID, Name: block.Name, Tool: transcript.ClaudeCodeTool(block.Name), Input: block.Input})
		case strings.HasSuffix(block.Type, "tool_result"):
			if block.CallID == "" {
				return errors.New("a tool result names no call")
			}
			addResult(turn, block.CallID, block.Content, block.IsError)
		}
	}
	return nil
}
