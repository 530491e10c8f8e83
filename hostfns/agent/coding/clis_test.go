package coding

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/testimage"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/sandbox"
	"github.com/wasmeval/wasmeval/hostfns/spend"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// The real CLIs run only inside a sandbox that has no network.

const (
	buggyLine = "  return Array.from({ length: people }, () => share);"
	fixedLine = "  return Array.from({ length: people }, (_, i) => share + (i < cents % people ? 1 : 0));"
	// snoop shows the model all that the agent can find of its key.
	snoop = `env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' '\n' | grep -a made-up; ls -R /workspace; ls /tmp/hidden`
)

func pathWithCLIs(t *testing.T) string {
	testenv.Need(t, "bwrap")
	testenv.Need(t, "node")
	return filepath.Join(testenv.NodeModules(t), ".bin") + string(os.PathListSeparator) + os.Getenv("PATH")
}

func variables(model *scriptedModel) map[string]string {
	return map[string]string{
		"ANTHROPIC_BASE_URL": model.URL, "ANTHROPIC_API_KEY": madeUpKey,
		"CODEX_BASE_URL": model.URL + "/v1", "CODEX_API_KEY": madeUpKey,
	}
}

func outline(turn transcript.Turn) (lines []string) {
	for _, event := range turn.Events {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(event.Type, event.Tool, event.Status, event.Text, event.Message, event.Reason)), " "))
	}
	return lines
}

func TestRealCLIsFixABug(t *testing.T) {
	const file = "/workspace/src/split.js"
	for spec, steps := range map[string][]step{
		"claude-code": {
			{tool: "Bash", input: object{"command": snoop}},
			{tool: "Read", input: object{"file_path": file}},
			{tool: "Edit", input: object{"file_path": file, "old_string": buggyLine, "new_string": fixedLine}},
			{text: "Fixed."},
		},
		"codex": {
			{tool: "exec_command", input: object{"cmd": snoop}},
			{tool: "exec_command", input: object{"cmd": "cat " + file}},
			{tool: "apply_patch", input: "*** Begin Patch\n*** Update File: " + file + "\n@@\n-" + buggyLine + "\n+" + fixedLine + "\n*** End Patch\n"},
			{text: "Fixed."},
		},
	} {
		t.Run(spec, func(t *testing.T) {
			model, dir := newScriptedModel(t, steps...), t.TempDir()
			environ := []string{"PATH=" + pathWithCLIs(t), "HOME=" + dir, "WASMEVAL_CACHE=" + testenv.Cache(t)}
			for name, value := range variables(model) {
				environ = append(environ, name+"="+value)
			}
			wasmeval := func(args ...string) []byte {
				command := exec.Command(testenv.Binary(t), args...)
				command.Dir, command.Env = dir, environ
				said, err := command.CombinedOutput()
				if err != nil {
					t.Fatalf("%s: %v\n%s", args[0], err, said)
				}
				return said
			}
			wasmeval("run", filepath.Join(testenv.Root(t), "evals", "fix-a-bug"), "--agent", spec, "--allow", "sandbox", "--out", "run", "--timeout", "2m")
			shown := wasmeval("show", "run", "fix-a-bug", "--json")
			var attempt record.Attempt
			must(t, wire.Unmarshal(shown, &attempt))

			reader := map[string]string{"claude-code": "file_read", "codex": "shell"}[spec]
			want := []string{
				"action.called shell", "action.result failed", "action.called " + reader, "action.result completed",
				"action.called file_edit", "action.result completed", "message Fixed.",
			}
			if got := outline(*attempt.Evidence.Effects[0].Turn); !slices.Equal(got, want) {
				t.Errorf("got events %q\nwant %q", got, want)
			}
			if diff := attempt.Evidence.Diff; len(diff) != 1 || !strings.Contains(diff[0].Before, buggyLine) || !strings.Contains(diff[0].After, fixedLine) {
				t.Errorf("got the diff %+v", diff)
			}
			if usage := attempt.Usage; usage.InputTokens != 400 || usage.OutputTokens != 40 || usage.Requests != 4 || usage.CostUSD == nil {
				t.Errorf("got the usage %+v", usage)
			}
			last := model.bodies[len(model.bodies)-1]
			if !strings.Contains(last, "HOME=/home/sandbox") || strings.Contains(last+string(shown), madeUpKey) || strings.Contains(last, "shares.mjs") {
				t.Error("the agent did not look around, or found the key or the hidden tests")
			}
			model.Close()
			wasmeval("replay", "run")
		})
	}
}

// converse opens a session with a real CLI, in a sandbox of its own.
func converse(t *testing.T, spec, backendName string, model *scriptedModel, ledger spend.Options) agent.Session {
	t.Setenv("PATH", pathWithCLIs(t))
	made := newAgent(t, agent.Config{Spec: spec, System: "Speak like a lighthouse keeper.", ReasoningEffort: "low"}, model, ledger)
	config := sandbox.Config{Backend: backendName}
	if backendName == "podman" {
		config = testimage.Podman(t, made.Programs()...)
	}
	backend, err := sandbox.NewBackend(config, nil, nil)
	must(t, err)
	box, err := backend.Start(t.Context(), made.Programs()...)
	must(t, err)
	t.Cleanup(func() { must(t, box.Close()) })
	return made.NewSession(agent.SessionOptions{Sandbox: func(context.Context) (sandbox.Sandbox, error) { return box, nil }})
}

func newAgent(t *testing.T, config agent.Config, model *scriptedModel, ledger spend.Options) *codingAgent {
	made, err := New(config, agent.Env{
		Getenv: func(name string) string { return variables(model)[name] },
		Ledger: spend.NewLedger(ledger), Grants: limits.Grants{limits.AllowSandbox},
	})
	must(t, err)
	return made.(*codingAgent)
}

func TestRealCLIsAcrossTurns(t *testing.T) {
	for spec, structured := range map[string][]step{
		"claude-code": {{tool: "StructuredOutput", input: object{"lit": true}}},
		"codex":       {{text: `{"lit":true}`}},
	} {
		for _, backend := range []string{"bubblewrap", "podman"} {
			t.Run(spec+"/"+backend, func(t *testing.T) { checkTurns(t, spec, backend, structured) })
		}
	}
}

func checkTurns(t *testing.T, spec, backend string, structured []step) {
	model := newScriptedModel(t, append([]step{{text: "First answer."}}, structured...)...)
	session := converse(t, spec, backend, model, spend.Options{})
	first, err := session.Send(t.Context(), transcript.Input{Text: "--help is the first question"})
	if err != nil || !slices.Equal(outline(first), []string{"message First answer."}) || first.SessionID == "" {
		t.Fatalf("got %+v, %v", first, err)
	}
	schema := wire.Raw(`{"type":"object","properties":{"lit":{"type":"boolean"}},"required":["lit"],"additionalProperties":false}`)
	second, err := session.Send(t.Context(), transcript.Input{Text: "Is it lit?", Schema: schema})
	if err != nil || !sameJSON(string(second.Data), `{"lit":true}`) || slices.Contains(outline(second), "message First answer.") || second.SessionID != first.SessionID {
		t.Fatalf("got %+v, %v", second, err)
	}
	for _, text := range []string{"--help is the first question", "First answer.", "lighthouse", `"effort":"low"`} {
		if !strings.Contains(model.bodies[1], text) {
			t.Errorf("the second request lacks %q", text)
		}
	}

	// A model that cannot be had is an error, not a turn that the agent failed.
	_, err = session.Send(t.Context(), transcript.Input{Text: "And now?"})
	wantError(t, err, fault.Agent, "the script is over, [redacted]")
}

func TestRealCLIStopsAtTheTokenCeiling(t *testing.T) {
	model := newScriptedModel(t, slices.Repeat([]step{{tool: "exec_command", input: object{"cmd": "true"}}}, 20)...)
	_, err := converse(t, "codex", "bubblewrap", model, spend.Options{MaxTokens: 200}).Send(t.Context(), transcript.Input{Text: "Go on for ever."})
	wantError(t, err, fault.Budget, "--max-tokens")
	if len(model.bodies) > 2 {
		t.Errorf("%d requests were sent", len(model.bodies))
	}
}

func wantError(t *testing.T, err error, code fault.Code, text string) {
	t.Helper()
	if coded, ok := errors.AsType[*fault.Error](err); !ok || coded.Code != code || !strings.Contains(coded.Message+coded.Hint, text) {
		t.Errorf("got %v, want a %s error that mentions %q", err, code, text)
	}
}
