package agent

import (
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/modeltest"
	"github.com/wasmeval/wasmeval/hostfns/internal/remote"
	"github.com/wasmeval/wasmeval/hostfns/spend"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

var dialects = map[string]dialect{"openai": chat{}, "responses": responses{}, "anthropic": anthropic{}}

// replies are bodies of each API, and the turns that they stand for; "" is an error.
var replies = []struct{ kind, body, want string }{
	{"openai", `{"choices":[{"message":{"reasoning_content":"hm","content":"a","tool_calls":[{"id":"1","function":{"name":"f","arguments":"{\"x\":1}"}},{"id":"2","function":{"name":"g","arguments":"{oops"}}]}}]}`,
		`completed | thinking hm | message a | action.called f {"x":1} | action.called g "{oops"`},
	{"openai", `{"choices":[{"message":{"content":[{"type":"thinking","thinking":[{"text":"hm"}]},{"type":"text","text":"a"}],"images":[{"image_url":{"url":"data:image/png;base64,UE5H"}}]}}]}`,
		"completed | thinking hm | message a | message image/png:PNG"},
	{"openai", `{"choices":[{"message":{"content":null,"refusal":"No."},"finish_reason":"stop"}]}`, "failed | message No. | error " + refused},
	{"openai", `{"choices":[{"message":{"content":"a"},"finish_reason":"length"}]}`, "failed | message a | error " + truncated},
	{"openai", `{"choices":[{"message":{"content":null},"finish_reason":"content_filter"}]}`, "failed | error " + filtered},
	{"openai", modeltest.Stream(`{"choices":[{"delta":{"content":"a"}}]}`, `{"choices":[{"delta":{"content":"b"},"finish_reason":"stop"}]}`, `{"choices":[],"usage":{"prompt_tokens":1}}`, "[DONE]"), "completed | message ab"},
	{"openai", modeltest.Stream(
		`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\""}}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":":1}"}}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"b","function":{"name":"f","arguments":"{\"x\":2}"}}]}}]}`, "[DONE]"),
		`completed | action.called f {"x":1} | action.called f {"x":2}`},
	{"openai", modeltest.Stream(
		`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"f"}},{"index":1,"id":"b","function":{"name":"g","arguments":null}}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"arguments":"[1]"}}]},"finish_reason":"tool_calls"}]}`),
		`completed | action.called f [1] | action.called g {}`},
	{"openai", modeltest.Stream(`{"choices":[{"delta":{"content":"a"}}]}`), ""},
	{"openai", modeltest.Stream(`{"choices":[{"delta":{"content":"a"}}]}`, `{"error":{"message":"overloaded"}}`, "[DONE]"), ""},
	{"openai", `{"choices":[{"message":{"content":"a"},"delta":{"content":""}}]}`, "completed | message a"},
	{"openai", modeltest.Stream(`{"choices":[{"delta":{"content":"a"},"message":{"content":"a"}}]}`, `{"choices":[{"delta":{"content":"b"},"message":{"content":"ab"}}]}`, "[DONE]"), "completed | message ab"},
	{"openai", `{"choices":[{"message":{"function_call":{"name":"f","arguments":"{}"}}}]}`, "completed | action.called f {}"},
	{"openai", modeltest.Stream(
		`{"choices":[{"delta":{"tool_calls":[{"function":{"name":"f","arguments":"{}"}},{"function":{"name":"f","arguments":"{\"x\":1}"}}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"function":{"name":"g","arguments":"{\"x\":"}},{"function":{"name":"g","arguments":"{}}"}}]}}]}`, "[DONE]"),
		`completed | action.called f {} | action.called f {"x":1} | action.called g {"x":{}}`},
	{"openai", `{"choices":[]}`, ""},
	{"openai", `{"choices":[{"message":{"content":7}}]}`, ""},
	{"openai", `{"error":"no"}`, ""},
	{"openai", `<html>`, ""},
	{"openai", ``, ""},

	{"responses", `{"status":"completed","output":[{"type":"reasoning","summary":[{"text":"hm"}]},{"type":"web_search_call","id":"w","status":"completed","action":{"query":"q"}},{"type":"compaction"},{"type":"message","content":[{"text":"a"}]},{"type":"function_call","call_id":"c","name":"f","arguments":"{}"}]}`,
		`completed | thinking hm | action.called web_search {"query":"q"} | action.result completed | compaction | message a | action.called f {}`},
	{"responses", `{"output":[{"type":"image_generation_call","id":"i","status":"completed","result":"UE5H"},{"type":"mcp_call","id":"m","name":"f","arguments":"{}","error":"down"}]}`,
		`completed | action.called image_generation {} | action.result completed | message image/png:PNG | action.called f {} | action.result failed "down"`},
	{"responses", `{"output":[{"type":"message","content":[{"type":"refusal","refusal":"No."}]}]}`, "failed | message No. | error " + refused},
	{"responses", modeltest.Stream(`{"type":"response.output_text.delta","delta":"a"}`, `{"type":"response.incomplete","response":{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"output":[{"type":"message","content":[{"text":"a"}]}]}}`),
		"failed | message a | error " + truncated},
	{"responses", modeltest.Stream(`{"type":"response.created","response":{"output":[]}}`), ""},
	{"responses", modeltest.Stream(`{"type":"response.output_item.done","item":{"type":"message","content":[{"text":"a"}]}}`, `{"type":"response.completed","response":{"output":[]}}`),
		"completed | message a"},
	{"responses", `{"status":"failed","error":{"message":"x"},"output":[]}`, ""},
	{"responses", `{"status":"queued","output":[]}`, ""},

	{"anthropic", `{"content":[{"type":"thinking","thinking":"hm"},{"type":"server_tool_use","id":"s","name":"web_search","input":{}},{"type":"web_search_tool_result","tool_use_id":"s","content":{"type":"web_search_tool_result_error"}},{"type":"text","text":"a"}],"stop_reason":"end_turn"}`,
		`completed | thinking hm | action.called web_search {} | action.result failed {"type":"web_search_tool_result_error"} | message a`},
	{"anthropic", `{"content":[],"stop_reason":"refusal"}`, "failed | error " + refused},
	{"anthropic", modeltest.Stream(`{"type":"message_start","message":{"content":[]}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`, `{"type":"ping"}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"a"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"t","name":"f","input":{}}}`,
		`{"type":"content_block_delta","index":1,"delta":{"partial_json":"{\"x\""}}`, `{"type":"content_block_delta","index":1,"delta":{"partial_json":":1}"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"max_tokens"}}`, `{"type":"message_stop"}`),
		`failed | message a | action.called f {"x":1} | error ` + truncated},
	{"anthropic", modeltest.Stream(`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"a"}}`), ""},
	{"anthropic", `{"type":"error","error":{"type":"overloaded_error"}}`, ""},
	{"anthropic", `{}`, ""},

	{"ai-sdk", modeltest.Stream(`{"type":"start"}`, `{"type":"reasoning-delta","id":"0","delta":"hm"}`, `{"type":"tool-input-available","toolCallId":"c","toolName":"f","input":{}}`,
		`{"type":"tool-output-available","toolCallId":"c","output":0,"preliminary":true}`, `{"type":"tool-output-error","toolCallId":"c","errorText":"down"}`,
		`{"type":"text-start","id":"0"}`, `{"type":"text-delta","id":"0","delta":"a"}`, `{"type":"file","url":"https://example.com/a.png"}`, `{"type":"finish"}`),
		`completed | thinking hm | action.called f {} | action.result failed "down" | message a | message text/uri-list:https://example.com/a.png`},
	{"ai-sdk", modeltest.Stream(`{"type":"error","errorText":"boom"}`, "[DONE]"), "failed | error boom"},
	{"ai-sdk", modeltest.Stream(`{"type":"finish","finishReason":"length"}`), "failed | error " + truncated},
	{"ai-sdk", modeltest.Stream(`{"type":"text-delta","id":"0","delta":"a"}`, `{"type":"finish-step"}`), ""},
	{"ai-sdk", modeltest.Stream(`{"choices":[]}`, "[DONE]"), ""},
	{"ai-sdk", "plain text", ""},

	{"http", `{"status":"waiting","events":[{"type":"input.requested","request":{"id":"1","action":"pay"},"extra":1}],"data":[]}`, "waiting | input.requested pay | data []"},
	{"http", `{"text":"hello"}`, ""},
	{"http", `{"status":"ok","events":[]}`, ""},
	{"http", `{"status":"completed","events":[{"type":"mesage"}]}`, ""},
	{"http", `{"status":"completed","events":[],"usage":{"input_tokens":5}}`, ""},
	{"http", `{"status":"completed","events":[],"usage":{"inputTokens":-5,"outputTokens":1}}`, ""},
}

func configFor(kind, url string) Config {
	switch kind {
	case "http":
		return Config{Spec: url}
	case "ai-sdk":
		return Config{Spec: "ai-sdk:" + url}
	}
	return Config{Spec: kind + ":m", BaseURL: url}
}

func TestRepliesMapOntoEvents(t *testing.T) {
	for _, test := range replies {
		turn, err := begin(t, configFor(test.kind, modeltest.Script(t, test.body).URL)).Send(t.Context(), text("hi"))
		if test.want == "" && (err == nil || fault.From(err, fault.Guest).Code != fault.Agent) || test.want != "" && outline(turn) != test.want {
			t.Errorf("%s: %s\n got %s, %v\nwant %s", test.kind, test.body, outline(turn), err, test.want)
		}
	}
}

func FuzzReplies(f *testing.F) {
	for _, test := range replies {
		f.Add([]byte(test.body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var kept []any
		for _, dialect := range dialects {
			if step, err := dialect.parse(remote.Reply{Body: body}); err == nil {
				kept = append(kept, step.events, step.history)
				if err := (transcript.Turn{Status: transcript.Completed, Usage: step.usage}).Validate(); err != nil {
					t.Error(err)
				}
			}
		}
		if stream, err := readUIStream(body, uiMessage{}); err == nil {
			stream.message.answer(transcript.Input{})
			kept = append(kept, stream.turn, stream.message)
		}
		if turn, err := decodeTurn(body); err == nil {
			kept = append(kept, turn)
		}
		if _, err := wire.Marshal(kept); err != nil {
			t.Errorf("an accepted reply cannot be stored or sent back: %v", err)
		}
	})
}

func TestRequestsCarrySettingsHistoryAndToolResults(t *testing.T) {
	for kind, test := range map[string]struct {
		path, call, answer string
		settings, history  []string
	}{
		"openai": {
			"/chat/completions",
			`{"choices":[{"message":{"tool_calls":[{"id":"c","function":{"name":"weather","arguments":"{}"}}]}}],"usage":{"prompt_tokens":100,"completion_tokens":10}}`,
			modeltest.Completion("sunny"),
			[]string{`"max_tokens":50`, `"reasoning_effort":"low"`, `[{"role":"system","content":"Be brief."},`, `{"function":{"description":"","name":"weather"`, `"url":"data:image/png;base64,UE5H"`},
			[]string{`"tool_calls":[{"id":"c","type":"function","function":{"name":"weather","arguments":"{}"}}]},{"content":"18","role":"tool","tool_call_id":"c"},{"role":"assistant","content":"sunny"},{"role":"user","content":"Thanks"}]`},
		},
		"responses": {
			"/responses",
			`{"output":[{"type":"reasoning","encrypted_content":"E"},{"type":"function_call","call_id":"c","name":"weather","arguments":"{}"}],"usage":{"input_tokens":100,"output_tokens":10}}`,
			`{"output":[{"type":"message","content":[{"text":"sunny"}]}],"usage":{"input_tokens":100,"output_tokens":10}}`,
			[]string{`"max_output_tokens":50`, `"reasoning":{"effort":"low"}`, `"instructions":"Be brief."`, `"image_url":"data:image/png;base64,UE5H"`},
			[]string{`"encrypted_content":"E"`, `{"call_id":"c","output":"18","type":"function_call_output"}`, `{"role":"user","content":"Thanks"}]`},
		},
		"anthropic": {
			"/v1/messages",
			`{"content":[{"type":"thinking","thinking":"","signature":"S"},{"type":"tool_use","id":"c","name":"weather","input":{}}],"usage":{"input_tokens":100,"output_tokens":10}}`,
			`{"content":[{"type":"text","text":"sunny"}],"usage":{"input_tokens":100,"output_tokens":10}}`,
			[]string{`"max_tokens":50`, `"output_config":{"effort":"low"}`, `"system":"Be brief."`, `"input_schema":{`, `{"data":"UE5H","media_type":"image/png","type":"base64"}`},
			[]string{`"signature":"S"`, `{"content":"18","tool_use_id":"c","type":"tool_result"}`, `{"role":"user","content":"Thanks"}]`},
		},
	} {
		t.Run(kind, func(t *testing.T) {
			server := modeltest.Script(t, test.call, test.answer, "garbled", test.answer)
			agent := mustOpen(t, Config{
				Spec: kind + ":replaced", Model: "gpt-5", BaseURL: server.URL, System: "Be brief.", ReasoningEffort: "low", Temperature: new(0.0),
				MaxOutputTokens: 50, Params: object{"seed": 7}, Tools: []Tool{{Name: "weather", Result: 18}},
			}, Env{})
			session := agent.NewSession(SessionOptions{})
			files := []transcript.File{{MimeType: "image/png", Data: []byte("PNG")}, {Filename: "a.txt", MimeType: "application/octet-stream", Data: []byte("notes")}}
			turn := expectTurn(t, session, transcript.Input{Text: "Weather?", Files: files}, "completed | action.called weather {} | action.result completed 18 | message sunny")
			if usage := turn.Usage; usage.Tokens() != 220 || usage.Requests != 2 || *usage.CostUSD != 2*225e-6 {
				t.Errorf("usage is %+v", usage)
			}
			_, err := session.Send(t.Context(), text("Lost"))
			expectFault(t, err, fault.Agent, "garbled")
			expectTurn(t, session, text("Thanks"), "completed | message sunny")
			expectTurn(t, agent.NewSession(SessionOptions{}), text("Thanks"), "completed | message sunny")

			requests := server.Requests()
			expectIn(t, requests[0].Path, test.path)
			expectIn(t, requests[0].Body, append(test.settings, `"model":"gpt-5"`, `"temperature":0`, `"seed":7`, `File a.txt:\nnotes`)...)
			expectIn(t, requests[3].Body, test.history...)
			if strings.Contains(requests[3].Body, "Lost") || strings.Contains(requests[4].Body, "Weather?") {
				t.Error("a history holds a lost turn, or another session's")
			}
			_, err = session.Send(t.Context(), transcript.Input{Files: []transcript.File{{Filename: "a.bin", Data: []byte{0}}}})
			expectFault(t, err, fault.Agent, "cannot send a.bin")
		})
	}
}

func TestToolsWithoutResultsAndEndlessCalls(t *testing.T) {
	server := modeltest.Script(t, `{"choices":[{"message":{"tool_calls":[{"id":"c","function":{"name":"f"}}]}}]}`)
	config := configFor("openai", server.URL)
	session := begin(t, config)
	for range 2 {
		expectTurn(t, session, text("go"), "completed | action.called f {}")
	}
	expectIn(t, server.Requests()[1].Body, notRun)

	config.Tools = []Tool{{Name: "f", Result: "again"}}
	if turn, err := begin(t, config).Send(t.Context(), text("go")); err != nil || turn.Status != transcript.Failed || len(server.Requests()) != 2+mostSteps {
		t.Errorf("got %s, %v", outline(turn), err)
	}
}

func TestResponsesApproval(t *testing.T) {
	const asks = `{"output":[{"type":"mcp_approval_request","id":"r","name":"pay","arguments":"{}"}]}`
	server := modeltest.Script(t, asks, `{"output":[{"type":"mcp_call","id":"m","approval_request_id":"r","name":"pay","output":"paid"}]}`, asks, `{"output":[]}`)
	session := begin(t, configFor("responses", server.URL))
	for _, answer := range [][2]string{{"approve", `completed | action.result completed "paid"`}, {"deny", "completed | action.result rejected"}} {
		turn := expectTurn(t, session, text("Pay"), "waiting | action.called pay {} | input.requested pay")
		if result := expectTurn(t, session, answering(turn, answer[0]), answer[1]); result.Events[0].CallID != turn.Events[0].CallID {
			t.Error("the result is not for the call")
		}
	}
	expectIn(t, server.Requests()[1].Body, `{"approval_request_id":"r","approve":true,"type":"mcp_approval_response"}]`)
	expectIn(t, server.Requests()[3].Body, `{"approval_request_id":"r","approve":false,"type":"mcp_approval_response"}]`)
}

func TestReplyThatFillsItsCapOnAServerThatNeverSaysSo(t *testing.T) {
	const rest = `"status":"completed","output":[],"usage":{"output_tokens":3}}`
	config := configFor("responses", modeltest.Script(t, "{"+rest, `{"incomplete_details":null,`+rest).URL)
	config.MaxOutputTokens = 3
	expectTurn(t, begin(t, config), text("x"), "failed | error "+truncated)
	expectTurn(t, begin(t, config), text("x"), "completed")
}

func TestStructuredOutput(t *testing.T) {
	session := begin(t, configFor("openai", modeltest.Script(t, modeltest.Completion(`{"a":1}`), modeltest.Completion("Sure")).URL))
	input := transcript.Input{Text: "x", Schema: wire.Raw(`{"type":"object"}`)}
	expectTurn(t, session, input, `completed | message {"a":1} | data {"a":1}`)
	expectTurn(t, session, input, "failed | message Sure | error structured output was asked for, but the reply is not JSON")

	const open = `{"$schema":"s","type":"object","properties":{"z":{"type":"string","minLength":1},"minimum":{"type":"array","items":{"type":"object"}}}}`
	const closed = `{"type":"object","properties":{"z":{"type":"string","description":"{\"minLength\":1}"},"minimum":{"type":"array","items":{"type":"object","additionalProperties":false}}},"additionalProperties":false}`
	if got := anthropicSchema(wire.Raw(open), 0); string(got) != closed {
		t.Errorf("got %s", got)
	}
	for schema, want := range map[string]bool{
		open: false, closed: false, `{"type":"string"}`: false, `true`: false,
		`{"type":"object","properties":{"a":{"type":"object"}},"required":["a"],"additionalProperties":false}`: false,
		`{"type":"object","properties":{"a":{"type":"number"}},"required":["a"],"additionalProperties":false}`: true,
	} {
		if isStrict(wire.Raw(schema)) != want {
			t.Errorf("isStrict(%s) is not %v", schema, want)
		}
	}
}

func TestServerWithoutUsageStillReachesTheCeiling(t *testing.T) {
	server := modeltest.Script(t, `{"choices":[{"message":{"content":"a"}}]}`)
	agent := mustOpen(t, configFor("openai", server.URL), Env{Ledger: spend.NewLedger(spend.Options{MaxTokens: 100})})
	if turn := expectTurn(t, agent.NewSession(SessionOptions{}), text("hi"), "completed | message a"); turn.Usage != nil {
		t.Errorf("made up a usage: %+v", turn.Usage)
	}
	var err error
	for range 10 {
		err = sendOnce(t, agent, "hi")
	}
	expectFault(t, err, fault.Budget, "--max-tokens")
}
