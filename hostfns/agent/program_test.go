package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/modeltest"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

func TestExamplesKeepSessionsApart(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]func(*testing.T) Config{
		"exec": func(t *testing.T) Config {
			return Config{Spec: "exec:" + testenv.Need(t, "python3") + " -B " + strconv.Quote(example(t, "exec_agent.py")), Processes: 3}
		},
		"http": func(t *testing.T) Config {
			return Config{Spec: listen(t, exec.Command(testenv.Need(t, "python3"), "-B", example(t, "http_agent.py"), "0"))}
		},
		"node": func(t *testing.T) Config {
			testenv.Need(t, "node")
			return Config{Spec: "node:" + example(t, "node_agent.mts")}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := config(t)
			if err := Check(t.Context(), config, variables()); err != nil {
				t.Fatal(err)
			}
			agent := mustOpen(t, config, variables())
			inParallel(100, 16, func(i int) {
				session := agent.NewSession(SessionOptions{})
				defer session.Close()
				_, err := session.Send(t.Context(), text(fmt.Sprint("Note: é\u2028\n", i)))
				turn, secondErr := session.Send(t.Context(), text("Note: b"))
				want := fmt.Sprintf(`completed | action.called save_note {"note":"b"} | action.result completed | message Your notes: é %d, b`, i)
				if got := strings.Replace(outline(turn), `": "`, `":"`, 1); got != want || !turn.ToolObservability {
					t.Errorf("got %s, %v, %v", got, err, secondErr)
				}
			})
		})
	}
}

const unrulyPython = `
import json, os, subprocess, sys, time
helper = subprocess.Popen(["sleep", "600"])
with open("pids", "a") as pids: print(os.getpid(), helper.pid, file=pids)
for line in sys.stdin:
    request = json.loads(line)
    text = request["text"]
    if text == "die": sys.exit("lost " + os.environ["MY_API_KEY"])
    if text == "hang": time.sleep(600)
    if text == "junk": print("Loading", os.environ["MY_API_KEY"])
    if text == "log": print(json.dumps({"level": "info"}))
    if text == "stale": print(json.dumps({"id": request["id"] + 9, "status": "completed", "events": []}))
    if text == "flood":
        while True: sys.stdout.write("x" * 65536)
    if text == "noisy": print("x" * 1000000, file=sys.stderr)
    if text == "error":
        print(json.dumps({"error": "no such customer"}))
        continue
    if text == "settings": text = " ".join(str(request[key]) for key in ["model", "flags", "system"]) + " " + os.environ["MY_API_KEY"]
    print(json.dumps({"status": "completed", "events": [{"type": "message", "role": "assistant", "text": text}]}))
time.sleep(600)
`

func TestExecFailuresStayWithTheirSessions(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	env := variables("MY_API_KEY=" + canary)
	env.Dir, env.Concurrency = folder(t, "agent.py", unrulyPython), 16
	agent := mustOpen(t, Config{Spec: "exec:" + testenv.Need(t, "python3") + " agent.py", Model: "m", Flags: object{"a": 1}, System: "s"}, env)
	bystander := agent.NewSession(SessionOptions{})
	if turn := expectTurn(t, bystander, text("settings"), "completed | message m {'a': 1} s [redacted]"); turn.ToolObservability {
		t.Error("tool observability was assumed")
	}
	for prompt, words := range map[string]string{
		"die": "exit status 1; its standard error ended:\nlost [redacted]", "junk": "logs belong on standard error", "log": `needs "status"`,
		"stale": "answers no request", "flood": "more than 64 MiB", "error": "no such customer",
	} {
		if expectFault(t, sendOnce(t, agent, prompt), fault.Agent, words) {
			t.Errorf("%s stops the run", prompt)
		}
		next := agent.NewSession(SessionOptions{})
		expectTurn(t, next, text("after "+prompt), "completed | message after "+prompt)
		next.Close()
	}

	hung := agent.NewSession(SessionOptions{})
	expectTurn(t, hung, text("first"), "completed | message first")
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := hung.Send(ctx, text("hang")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a hang gave %v", err)
	}
	_, err := hung.Send(t.Context(), text("where were we?"))
	expectFault(t, err, fault.Agent, "timed out")
	expectTurn(t, bystander, text("noisy"), "completed | message noisy")

	_ = agent.Close()
	pids, _ := os.ReadFile(filepath.Join(env.Dir, "pids"))
	for _, pid := range strings.Fields(string(pids)) {
		if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil && strings.Contains(string(stat), ") S ") {
			t.Errorf("left behind: %s", stat)
		}
	}
}

func TestExecCommandThatCannotRun(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("uses sh")
	}
	missing := Config{Spec: "exec:./absent --api-key " + canary}
	if !expectFault(t, sendOnce(t, mustOpen(t, missing, variables()), "hi"), fault.Agent, "check the command") {
		t.Error("a missing command does not stop the run")
	}
	expectHopeless(t, mustOpen(t, Config{Spec: "exec:true"}, variables()), "must keep running")
}

type lockedBuffer struct {
	sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(data)
}

const unrulyNode = `import { defineAgent } from "niceeval";
import { fromChatCompletion, fromResponses } from "niceeval/adapter";
import { shout } from "shout";
import { prompt } from "./lib/prompt.js";
let release: () => void;
export default defineAgent({
  name: "unruly",
  setup: () => () => console.log("cleaned up"),
  async send({ text }: { text: string }, ctx) {
    console.log("chatter", process.env.MY_API_KEY);
    if (text === "throw") throw new Error("no " + process.env.MY_API_KEY);
    if (text === "nothing") return;
    if (text === "exit") process.exit(3);
    if (text === "block") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    if (text === "wait") await new Promise((resolve) => ctx.signal.addEventListener("abort", () => console.log("aborted")));
    if (text === "meet") await new Promise<void>((resolve) => (release ? (release(), resolve()) : (release = resolve)));
    if (text === "chat") return fromChatCompletion({ choices: [{ finish_reason: "length", message: { content: "a", tool_calls: [{ id: "c", function: { name: "f", arguments: "[1]" } }] } }] });
    if (text === "responses") return fromResponses({ output: [{ type: "message", content: [{ text: "a" }] }, { type: "web_search_call", id: "w" }] });
    const { session } = ctx;
    session.capture("");
    session.capture(text);
    session.state.turns = (session.state.turns ?? 0) + 1;
    const reply = [shout(prompt), ctx.model, session.state.turns, session.take() ?? "-", session.take() ?? "-"].join(" ");
    session.hold(text);
    return { status: "completed", events: [{ type: "message", role: "assistant", text: reply }] };
  },
});`

func TestNode(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "node")
	var log lockedBuffer
	env := variables("MY_API_KEY=" + canary)
	env.Stderr, env.Dir = &log, folder(t,
		"my app/agent.ts", unrulyNode,
		"my app/lib/prompt.ts", `import { readFileSync } from "node:fs"; export const prompt: string = readFileSync(new URL("prompt.txt", import.meta.url), "utf8");`,
		"my app/lib/prompt.txt", "hi",
		"my app/node_modules/shout/index.js", `exports.shout = (text) => text.toUpperCase();`,
		"syntax.ts", "\nexport default {,}", "empty.mjs", "export const x = 1", "missing.ts", `import "absent-package"`,
	)
	agent := mustOpen(t, Config{Spec: "node:my app/agent.ts", Model: "m"}, env)
	session := agent.NewSession(SessionOptions{})
	expectTurn(t, session, text("one"), "completed | message HI m 1 - -")
	expectFault(t, sendOnce(t, agent, "throw"), fault.Agent, "agent.ts:11")
	expectFault(t, sendOnce(t, agent, "nothing"), fault.Agent, `needs "status"`)
	inParallel(2, 2, func(int) {
		if err := sendOnce(t, agent, "meet"); err != nil {
			t.Error(err)
		}
	})
	giveUp := func(prompt string) {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		if _, err := agent.NewSession(SessionOptions{}).Send(ctx, text(prompt)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s gave %v", prompt, err)
		}
	}
	giveUp("wait")
	if turn := expectTurn(t, session, text("two"), "completed | message HI m 2 one -"); turn.SessionID != "one" {
		t.Errorf("the session id is %q", turn.SessionID)
	}
	expectTurn(t, session, text("chat"), "failed | message a | action.called f [1] | error the reply is incomplete: length")
	expectTurn(t, session, text("responses"), "completed | message a | action.called web_search {}")

	giveUp("block")
	_, err := session.Send(t.Context(), text("three"))
	expectFault(t, err, fault.Agent, "event loop was blocked")
	expectFault(t, sendOnce(t, agent, "exit"), fault.Agent, "exit status 3")
	expectTurn(t, agent.NewSession(SessionOptions{}), text("anew"), "completed | message HI m 1 - -")
	_ = agent.Close()
	expectIn(t, log.text.String(), "chatter [redacted]", "aborted", "cleaned up")

	expectFault(t, Check(t.Context(), Config{Spec: "node:syntax.ts"}, env), fault.Usage, "syntax.ts:2:")
	expectFault(t, Check(t.Context(), Config{Spec: "node:empty.mjs"}, env), fault.Agent, "default export")
	if !expectFault(t, Check(t.Context(), Config{Spec: "node:missing.ts"}, env), fault.Agent, "absent-package") {
		t.Error("an agent that does not load does not stop the run")
	}
}

// refunder is a model that calls refund_order when told to, and otherwise repeats its last message.
func refunder(t *testing.T) *modeltest.Server {
	return modeltest.Serve(t, func(w http.ResponseWriter, number int, request modeltest.Request) {
		said, finish := fmt.Sprintf(`{"role":"assistant","content":%s}`, wire.Encode("Saw "+request.LastMessage())), "stop"
		if request.LastMessage() == "Refund" {
			said, finish = fmt.Sprintf(`{"role":"assistant","tool_calls":[{"index":0,"id":"c%d","type":"function","function":{"name":"refund_order","arguments":"{\"orderId\":\"7\"}"}}]}`, number), "tool_calls"
		}
		body := `{"choices":[{"message":` + said + `,"finish_reason":"` + finish + `"}],"usage":{"prompt_tokens":100,"completion_tokens":10,"prompt_tokens_details":{"cached_tokens":90}}}`
		if strings.Contains(request.Body, `"stream":true`) {
			body = modeltest.Stream(strings.Replace(body, `"message"`, `"delta"`, 1), "[DONE]")
		}
		_, _ = io.WriteString(w, body)
	})
}

const inProcessAISDK = `import { aiSdkAgent } from "niceeval/adapter";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs } from "ai";
import { z } from "zod";
const model = createOpenAICompatible({ name: "test", baseURL: process.env.OPENAI_BASE_URL })("m");
const tools = { refund_order: { inputSchema: z.object({ orderId: z.string() }), needsApproval: true, execute: ({ orderId }) => ({ refunded: orderId }) } };
export default aiSdkAgent({ generate: ({ messages }) => generateText({ model, messages, tools, stopWhen: stepCountIs(5) }) });`

func TestApprovalsWithTheRealAISDK(t *testing.T) {
	t.Parallel()
	node, modules := testenv.Need(t, "node"), testenv.NodeModules(t)
	source, _ := os.ReadFile(example(t, "ai_sdk_server.mjs"))
	model := refunder(t)
	env := variables("OPENAI_BASE_URL=" + model.URL)
	env.Dir = folder(t, "server.mjs", string(source), "agent.ts", inProcessAISDK)
	if err := os.Symlink(modules, filepath.Join(env.Dir, "node_modules")); err != nil {
		t.Fatal(err)
	}
	server := exec.Command(node, "server.mjs", "0")
	server.Dir, server.Env = env.Dir, env.Environ

	for _, spec := range []string{"ai-sdk:" + listen(t, server), "node:agent.ts"} {
		session := mustOpen(t, Config{Spec: spec, Model: "gpt-5"}, env).NewSession(SessionOptions{})
		ask := func() transcript.Turn {
			return expectTurn(t, session, text("Refund"), `waiting | action.called refund_order {"orderId":"7"} | input.requested refund_order`)
		}
		turn := expectTurn(t, session, text("Hello"), "completed | message Saw Hello")
		if usage := turn.Usage; usage == nil || usage.InputTokens != 10 || usage.CacheReadTokens != 90 || usage.OutputTokens != 10 || usage.CostUSD == nil {
			t.Errorf("%s: usage is %+v", spec, usage)
		}
		expectTurn(t, session, answering(ask(), "approve"), `completed | action.result completed {"refunded":"7"} | message Saw {"refunded":"7"}`)
		for _, input := range []func(transcript.Turn) transcript.Input{
			func(turn transcript.Turn) transcript.Input { return answering(turn, "deny") },
			func(transcript.Turn) transcript.Input { return text("Never mind") },
		} {
			turn, err := session.Send(t.Context(), input(ask()))
			if got := outline(turn); !strings.HasPrefix(got, "completed | action.result rejected | message Saw ") {
				t.Errorf("%s: a denial gave %s, %v", spec, got, err)
			}
		}
		expectTurn(t, session, text("Bye"), "completed | message Saw Bye")
		requests := model.Requests()
		if last := requests[len(requests)-1].Body; strings.Count(last, "refunded") != 2 || strings.Count(last, `"role":"tool"`) != 3 || !strings.Contains(last, "Saw Hello") {
			t.Errorf("%s: the model's history is %s", spec, last)
		}
	}
}

func TestAQueueOfQuickTurnsGetsMoreProcesses(t *testing.T) {
	const script = `
import json, os, sys, time
for line in sys.stdin:
    time.sleep(0.005)
    print(json.dumps({"status": "completed", "events": [{"type": "message", "role": "assistant", "text": str(os.getpid())}]}))`
	env := variables()
	env.Dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(env.Dir, "agent.py"), []byte(script), 0o666); err != nil {
		t.Fatal(err)
	}
	agent := mustOpen(t, Config{Spec: "exec:" + testenv.Need(t, "python3") + " agent.py", Processes: 16}, env)
	answerers := func(sessions, concurrency int) int {
		pids := make([]string, sessions)
		inParallel(sessions, concurrency, func(i int) {
			session := agent.NewSession(SessionOptions{})
			defer session.Close()
			turn, err := session.Send(t.Context(), text("who"))
			if pids[i] = outline(turn); err != nil {
				t.Error(err)
			}
		})
		return len(slices.Compact(slices.Sorted(slices.Values(pids))))
	}
	if count := answerers(3, 1); count != 1 {
		t.Errorf("one session at a time took %d processes", count)
	}
	if count := answerers(200, 16); count < 4 {
		t.Errorf("16 sessions at a time shared %d processes", count)
	}
}
