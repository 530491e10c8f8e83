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

func codex() cli {
	return cli{
		programs:     []string{"codex", "node"},
		npmPackage:   "@openai/codex",
		defaultModel: "gpt-5.5",
		provider:     codexProvider,
		command:      codexCommand,
		parse:        parseCodex,
		api: modelAPI{
			route: "/responses", lastEvents: []string{"response.completed", "response.incomplete", "response.failed"}, outputCap: "max_output_tokens",
			fields: strings.Fields(`input instructions tools tool_choice parallel_tool_calls max_output_tokens stream reasoning text
				temperature top_p include prompt_cache_key truncation`),
			fixed:  map[string]wire.Raw{"store": wire.Raw("false")},
			header: func(key string, _ http.Header) http.Header { return agent.OpenAI.Header(key) },
		},
	}
}

// codexProvider takes Codex's own variables, or else OpenAI's, but never one of each.
func codexProvider(env agent.Env) agent.Provider {
	own := agent.OpenAI
	own.BaseURLEnv, own.APIKeyEnv = "CODEX_BASE_URL", "CODEX_API_KEY"
	if env.Getenv(own.BaseURLEnv)+env.Getenv(own.APIKeyEnv) != "" {
		return own
	}
	return agent.OpenAI
}

func codexCommand(call invocation) (sandbox.Command, []sandbox.File) {
	args := []string{"codex", "exec", "--json", "--dangerously-bypass-approvals-and-sandbox", "--skip-git-repo-check"}
	// A JSON string is also a TOML one.
	set := func(key, value string) { args = append(args, "--config", key+"="+string(wire.Encode(value))) }
	set("model", call.Model)
	set("model_reasoning_effort", cmp.Or(call.ReasoningEffort, "medium"))
	set("model_provider", "broker")
	// The broker retries.
	args = append(args, "--config", fmt.Sprintf(
		`model_providers.broker={name="broker",base_url=%q,env_key="BROKER_TOKEN",wire_api="responses",request_max_retries=0,stream_max_retries=0}`, call.brokerURL))
	args = append(args, "--config", "analytics.enabled=false", "--config", "check_for_update_on_startup=false")
	if call.System != "" {
		set("developer_instructions", call.System)
	}
	if !call.network {
		set("web_search", "disabled")
		args = append(args, "--config", "features.plugins=false", "--config", "features.apps=false")
	}
	var files []sandbox.File
	if call.schema != nil {
		files = []sandbox.File{{Path: sandbox.Home + "/schemas/" + call.token + ".json", Content: call.schema}}
		args = append(args, "--output-schema", files[0].Path)
	}
	if call.resume != "" {
		args = append(args, "resume", "--", call.resume)
	}
	return sandbox.Command{Args: append(args, "-"), Env: map[string]string{"BROKER_TOKEN": call.token}}, files
}

type codexLine struct {
	Type     string    `json:"type"`
	ThreadID string    `json:"thread_id"`
	Message  string    `json:"message"`
	Error    codexNote `json:"error"`
	Item     codexItem `json:"item"`
}

type codexNote struct {
	Message string `json:"message"`
}

type codexItem struct {
	ID        string    `json:"id"`
	Type      string    `json:"type"`
	Status    string    `json:"status"`
	Text      string    `json:"text"`
	Message   string    `json:"message"`
	Command   string    `json:"command"`
	Output    string    `json:"aggregated_output"`
	ExitCode  int       `json:"exit_code"`
	Server    string    `json:"server"`
	Tool      string    `json:"tool"`
	Arguments wire.Raw  `json:"arguments"`
	Result    wire.Raw  `json:"result"`
	Error     codexNote `json:"error"`
	Query     string    `json:"query"`
	Prompt    string    `json:"prompt"`
	Items     wire.Raw  `json:"items"`
	Changes   []struct {
		Path string `json:"path"`
		Kind string `json:"kind"`
	} `json:"changes"`
}

func parseCodex(stream []byte) (transcript.Turn, error) {
	called := map[string]bool{}
	return parseLines(stream, func(turn *transcript.Turn, line codexLine) error {
		switch line.Type {
		case "thread.started":
			turn.SessionID = line.ThreadID
		case "turn.completed":
			turn.Status = transcript.Completed
		case "turn.failed":
			turn.Status = transcript.Failed
			addEvent(turn, transcript.Event{Type: transcript.Error, Message: line.Error.Message})
		case "error":
			addEvent(turn, transcript.Event{Type: transcript.Error, Message: line.Message})
		case "item.started", "item.completed":
			return addCodexItem(turn, line.Item, line.Type == "item.completed", called)
		default:
			if strings.Contains(line.Type, "compact") {
				addEvent(turn, transcript.Event{Type: transcript.Compaction})
			}
		}
		return nil
	})
}

func addCodexItem(turn *transcript.Turn, item codexItem, completed bool, called map[string]bool) error {
	if item.ID == "" || item.Type == "" {
		return errors.New("an item has no id or no type")
	}
	if !completed && (item.Type == "web_search" || item.Type == "file_change") {
		return nil // What they did is not known yet.
	}
	calls, output := item.calls()
	for _, call := range calls {
		if !called[call.CallID] {
			called[call.CallID] = true
			addEvent(turn, call)
		}
		if completed {
			addResult(turn, call.CallID, output, item.ExitCode != 0 || item.Status == "failed" || item.Status == "declined")
		}
	}
	switch {
	case !completed || calls != nil:
	case item.Type == "agent_message":
		addMessage(turn, item.Text)
	case item.Type == "reasoning":
		addEvent(turn, transcript.Event{Type: transcript.Thinking, Text: item.Text})
	case item.Type == "error":
		addEvent(turn, transcript.Event{Type: transcript.Error, Message: item.Message})
	case strings.Contains(item.Type, "compact"):
		addEvent(turn, transcript.Event{Type: transcript.Compaction})
	}
	return nil
}

// calls returns the tool calls that an item stands for, and their output.
func (item codexItem) calls() (calls []transcript.Event, output wire.Raw) {
	call := func(name string, input wire.Raw) transcript.Event {
		return transcript.Event{Type: transcript.ActionCalled, CallID: item.ID, Name: name, Tool: transcript.CodexTool(name), Input: input}
	}
	switch item.Type {
	case "agent_message", "reasoning", "error":
		return nil, nil
	case "command_execution":
		return []transcript.Event{call(item.Type, wire.Encode(map[string]any{"command": item.Command}))},
			wire.Encode(map[string]any{"output": item.Output, "exit_code": item.ExitCode})
	case "mcp_tool_call":
		if output = item.Result; item.Error.Message != "" {
			output = wire.Encode(item.Error)
		}
		return []transcript.Event{call(item.Server+"."+item.Tool, item.Arguments)}, output
	case "web_search":
		return []transcript.Event{call(item.Type, wire.Encode(map[string]any{"query": item.Query}))}, nil
	case "todo_list":
		return []transcript.Event{call("update_plan", wire.Encode(map[string]any{"items": item.Items}))}, nil
	case "collab_tool_call":
		return []transcript.Event{call(cmp.Or(item.Tool, item.Type), wire.Encode(map[string]any{"prompt": item.Prompt}))}, nil
	case "file_change":
		for i, change := range item.Changes {
			edit := call(item.Type, wire.Encode(change))
			if edit.CallID = fmt.Sprintf("%s.%d", item.ID, i); change.Kind == "add" || change.Kind == "delete" {
				edit.Tool = transcript.FileWrite
			}
			calls = append(calls, edit)
		}
		return calls, nil
	}
	if strings.Contains(item.Type, "compact") {
		return nil, nil
	}
	// A new kind of item may be a tool, and usedNoTools must not pass over it.
	return []transcript.Event{call(item.Type, nil)}, nil
}
