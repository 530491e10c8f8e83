package agent

import (
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/spend"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

func TestMistakesInAConfig(t *testing.T) {
	for words, config := range map[string]Config{
		`did you mean "openai"`:          {Spec: "opnai:gpt-5"},
		"as in openai:":                  {Spec: "gpt-5"},
		"write openai:MODEL":             {Spec: "openai:"},
		"write exec:COMMAND":             {Spec: "exec"},
		"takes nothing":                  {Spec: "echo:x"},
		"OPENAI_API_KEY is not set":      {Spec: "responses:gpt-5"},
		"ANTHROPIC_API_KEY is not set":   {Spec: "anthropic:m"},
		"the name of a variable":         {Spec: "openai:m", APIKeyEnv: canary},
		"not an http:// or https:// URL": {Spec: "ai-sdk:ftp://u:" + canary[:9] + "@localhost"},
		"temperature does not apply":     {Spec: "exec:x", Temperature: new(0.0)},
		"give a duration":                {Spec: "http://localhost", StallTimeout: "5"},
		"TEAM is not set":                {Spec: "http://localhost", Headers: map[string]string{"X-Team": "${TEAM}"}},
		"holds the conversation":         {Spec: "openai:m", BaseURL: "http://localhost", Params: object{"messages": 1}},
		"cannot read":                    {Spec: "recorded:absent.jsonl"},
	} {
		_, err := New(config, variables())
		expectFault(t, err, fault.Usage, words)
	}
}

func TestOfflineAgentsNeedNoBudget(t *testing.T) {
	env := Env{Ledger: spend.NewLedger(spend.Options{BudgetUSD: 1, SpentUSD: 1})}
	session := mustOpen(t, Config{Spec: "echo"}, env).NewSession(SessionOptions{})
	if turn := expectTurn(t, session, text("héllo"), "completed | message héllo"); !turn.ToolObservability {
		t.Error("echo does not declare its tool calls")
	}
	expectTurn(t, session, transcript.Input{Text: "[1]", Schema: wire.Raw("{}")}, "completed | message [1] | data [1]")
}

func TestRecorded(t *testing.T) {
	env := Env{Dir: folder(t,
		"saved.jsonl", "\ufeff"+`{"input":"a","output":"1"}`+"\r\n\r\n"+`{"input":"a","output":1}`+"\r\n"+`{"input":"b","output":"x"}`+"\r\n"+`{"input":"b","output":"y"}`,
		"sheet.csv", "input,output\na,1\n",
		"no-extension", `{"input":"a","output":"1"}`,
		"renamed.jsonl", `{"input":"a","output":"1"}`+"\n"+`{"prompt":"b","output":"2"}`,
		"null.jsonl", `{"input":"a","output":null}`,
	)}
	for _, name := range []string{"saved.jsonl", "sheet.csv", "no-extension"} {
		agent := mustOpen(t, Config{Spec: "recorded:" + name}, env)
		expectTurn(t, agent.NewSession(SessionOptions{}), text("a"), "completed | message 1")
		expectFault(t, sendOnce(t, agent, "a "), fault.Agent, `no answer for the prompt "a "`)
	}
	expectFault(t, sendOnce(t, mustOpen(t, Config{Spec: "recorded:saved.jsonl"}, env), "b"), fault.Agent, "lines 4 and 5")
	for name, place := range map[string]string{"renamed.jsonl": ":2:", "null.jsonl": ":1:"} {
		_, err := New(Config{Spec: "recorded:" + name}, env)
		expectFault(t, err, fault.Usage, name+place)
	}
}

func TestRecordedPointsToAPromptThatLooksTheSame(t *testing.T) {
	agent := mustOpen(t, Config{Spec: "recorded:a.csv"}, Env{Dir: folder(t, "a.csv", "input,output\ntea,1\nun cafe\u0301 ,2\n")})
	if hint := fault.From(sendOnce(t, agent, "un\u00a0café"), fault.Agent).Hint; !strings.Contains(hint, "line 3 differs only") {
		t.Error(hint)
	}
}

func TestDemo(t *testing.T) {
	agent := mustOpen(t, Config{Spec: "demo"}, Env{})
	session := agent.NewSession(SessionOptions{})
	for _, exchange := range [][2]string{
		{"Hi!", "completed | message Hello! How can I help?"},
		{"Hello, my name is Ada Lovelace.", "completed | message Hello, Ada Lovelace! How can I help?"},
		{"What's my name?", "completed | message Your name is Ada Lovelace."},
		{"What is 12 * (3 + 4)?", `completed | action.called calculator {"expression":"12 * (3 + 4)"} | action.result completed 84 | message 12 * (3 + 4) = 84`},
		{"0.1 plus 0.2", `completed | action.called calculator {"expression":"0.1 + 0.2"} | action.result completed 0.3 | message 0.1 + 0.2 = 0.3`},
		{"1 / 0", `completed | action.called calculator {"expression":"1 / 0"} | action.result failed "not a valid expression" | message Sorry, I can't work that out.`},
		{"What's the weather in New York?", `completed | action.called get_weather {"city":"New York"} | action.result completed {"celsius":15,"conditions":"windy"} | message It is 15°C and windy in New York.`},
	} {
		expectTurn(t, session, text(exchange[0]), exchange[1])
	}
	expectTurn(t, agent.NewSession(SessionOptions{}), text("What is my name?"), "completed | message I don't know your name yet.")

	turn := expectTurn(t, session, text("Please refund order #1042."), `waiting | action.called refund_order {"orderId":"1042"} | input.requested refund_order`)
	expectTurn(t, session, answering(turn, "approve"), `completed | action.result completed {"ok":true} | message I have refunded order 1042.`)
	turn = expectTurn(t, session, text("Delete notes.txt."), `waiting | action.called delete_file {"path":"notes.txt"} | input.requested delete_file`)
	expectTurn(t, session, answering(turn, "deny"), "completed | action.result rejected | message Understood. I have cancelled that and changed nothing.")

	const order = `{"email":"ada@example.com","item":"blue mugs","name":"Ada","orderId":"A-17","quantity":3,"total":24.5}`
	expectTurn(t, session, transcript.Input{
		Text:   "Order A-17: 3 blue mugs for Ada (ada@example.com), $24.50",
		Schema: wire.Raw(`{"properties":{"orderId":{},"item":{},"name":{},"email":{},"phone":{},"quantity":{"type":"integer"},"total":{"type":"number"}}}`),
	}, "completed | message "+order+" | data "+order)
}
