package hostfns_test

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns"
	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/dataset"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/sandbox"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// shellAgent runs each prompt as a script in the sandbox.
type shellAgent struct{}

type shellSession struct{ agent.SessionOptions }

func (shellAgent) NewSession(options agent.SessionOptions) agent.Session {
	return shellSession{options}
}

func (shellAgent) Close() error { return nil }

func (shellSession) Close() {}

func (s shellSession) Send(ctx context.Context, input transcript.Input) (transcript.Turn, error) {
	box, err := s.Sandbox(ctx)
	if err == nil {
		_, err = box.Exec(ctx, sandbox.Command{Args: []string{"bash", "-c", input.Text}})
	}
	return transcript.Turn{Status: transcript.Completed}, err
}

func sandboxConfig(t *testing.T, allowed limits.Limits) hostfns.Config {
	testenv.Need(t, "bwrap")
	backend, err := sandbox.NewBackend(sandbox.Config{}, allowed, nil)
	if err != nil {
		t.Fatal(err)
	}
	return hostfns.Config{
		Limits: allowed, Grants: limits.Grants{limits.AllowSandbox}, Agent: shellAgent{}, Sandbox: backend,
		Assets: dataset.NewLibrary(files{
			"workspace/a.ts": "old", "workspace/gone.txt": "gone", "workspace/dist/built.js": "",
			"extra/b.js": "b", "extra/deep/skip/c.js": "c", "extra/EVAL.ts": "",
		}),
	}
}

// playSandbox makes calls written as `function request → part of the reply`.
func playSandbox(t *testing.T, config hostfns.Config, script string) *record.Attempt {
	t.Helper()
	config.Tank = limits.NewTank(config.Limits)
	attempt := hostfns.NewAttempt(t.Context(), config)
	for line := range strings.Lines(strings.TrimSpace(script)) {
		call, want, _ := strings.Cut(strings.TrimSpace(line), " → ")
		function, request, _ := strings.Cut(call, " ")
		if reply, err := attempt.Call(function, []byte(request)); err != nil || !strings.Contains(string(reply), want) {
			t.Errorf("%s\n got %s, %v\nwant %s", call, reply, err, want)
		}
	}
	return attempt.Finish(nil)
}

// playSandboxTwice also replays the attempt from its journal, with no sandbox and no agent.
func playSandboxTwice(t *testing.T, config hostfns.Config, script string) *record.Attempt {
	t.Helper()
	first := playSandbox(t, config, script)
	journal, _ := wire.Marshal(first)
	config.Sandbox, config.Agent, config.Recorded = nil, nil, &record.Attempt{}
	if err := wire.Unmarshal(journal, config.Recorded); err != nil {
		t.Fatal(err)
	}
	if again, _ := wire.Marshal(playSandbox(t, config, script)); !bytes.Equal(again, journal) {
		t.Errorf("the replay differs:\n%s\n%s", again, journal)
	}
	return first
}

func TestSandboxOperations(t *testing.T) {
	got := playSandboxTwice(t, sandboxConfig(t, nil), `
		sandbox {"op":"info"} → "workdir":"/workspace"
		sandbox {"op":"read","path":"a.ts"} → {"content":"old"}
		sandbox {"op":"read","path":"absent"} → has no file
		sandbox {"op":"write","dir":"d","files":[{"path":"bytes","base64":"AP8="},{"path":"/tmp/empty"}]} → {}
		sandbox {"op":"read","path":"d/bytes","binary":true} → {"base64":"AP8="}
		sandbox {"op":"read","path":"/tmp/empty"} → {"content":""}
		sandbox {"op":"exists","path":"d"} → {"exists":false}
		sandbox {"op":"upload","asset":"extra","dir":"lib","ignore":["skip"]} → {}
		sandbox {"op":"upload","asset":"absent"} → "error"
		sandbox {"op":"sources"} → {"files":[{"content":"old","path":"a.ts"},{"content":"b","path":"lib/b.js"}]}
		sandbox {"op":"sources","extensions":[".js"],"ignoreDirs":[],"ignoreFiles":["b.js"]} → {"files":[{"content":"","path":"dist/built.js"}]}
		sandbox {"op":"shell","script":"until [ -e /tmp/go ]; do sleep .01; done; printf '\\377'; exit 3","stream":true} → {"pending":0}
		sandbox {"op":"run","command":"touch","args":["go"],"cwd":"/tmp"} → {"pending":1}
		wait {} → {"stdout":"�","stderr":"","exitCode":3,
		wait {} → "exitCode":0
		sandbox {"op":"run","command":"sleep","args":["60"],"timeoutMs":20,"wait":true} → "timedOut":true
		sandbox {"op":"diff"} → {"changed":{},"deleted":[]}
		send {"op":"send","text":"printf new >a.ts; mv gone.txt moved.txt; echo >>d/bytes; mkdir .git; touch .git/x dist/y","wait":true}
		sandbox {"op":"diff"} → {"changed":{"a.ts":"new","d/bytes":"","moved.txt":"gone"},"deleted":["gone.txt"]}
		check {"op":"scope","assertion":"fileChanged","name":"a.ts"}
		check {"op":"scope","assertion":"fileDeleted","name":"gone.txt"}
		check {"op":"value","value":{"$file":"/tmp/late"},"matcher":{"kind":"equals","expected":"late"}}
		sandbox {"op":"write","files":[{"path":"/tmp/late","content":"late"}]} → {}`)
	want := []record.Change{
		{Path: "a.ts", Kind: "modified", Before: "old", After: "new"}, {Path: "d/bytes", Kind: "modified", Omitted: "binary"},
		{Path: "gone.txt", Kind: "deleted", Before: "gone"}, {Path: "moved.txt", Kind: "added", After: "gone"},
	}
	if got.Outcome != record.Passed || len(got.Assertions) != 3 || got.Evidence.Log != "�" || !slices.Equal(got.Evidence.Diff, want) {
		t.Errorf("got %+v, log %q, diff %+v", got.Result, got.Evidence.Log, got.Evidence.Diff)
	}
}

func TestANULDoesNotHideTextFromTheDiff(t *testing.T) {
	got := playSandboxTwice(t, sandboxConfig(t, nil), `
		send {"op":"send","text":"printf 'eval(x)\\0' >a.js; printf '\\377\\376T\\0O\\0D\\0O\\0' >wide.txt","wait":true}
		check {"op":"scope","assertion":"notInDiff","pattern":{"$regex":"eval"}}
		check {"op":"scope","assertion":"notInDiff","pattern":{"$regex":"TODO"}}
		check {"op":"scope","assertion":"notInDiff","pattern":{"$regex":"absent"}}`)
	if a := got.Assertions; got.Outcome != record.Failed || len(a) != 3 || a[0].Passed || a[1].Passed || !a[2].Passed {
		t.Errorf("got %+v, diff %+v", got.Result, got.Evidence.Diff)
	}
}

func TestSandboxThatTheAgentStarts(t *testing.T) {
	got := playSandboxTwice(t, sandboxConfig(t, nil), `send {"op":"send","text":"rm gone.txt","wait":true}`)
	if want := []record.Change{{Path: "gone.txt", Kind: "deleted", Before: "gone"}}; !slices.Equal(got.Evidence.Diff, want) {
		t.Errorf("got %+v", got.Evidence.Diff)
	}
}

func TestSandboxErrors(t *testing.T) {
	const large = `send {"op":"send","text":"seq 10000 >large","wait":true}` + "\n"
	for _, test := range []struct {
		code    fault.Code
		allowed limits.Limits
		script  string
	}{
		{fault.Denied, nil, `sandbox {"op":"shell","script":"true"} → --allow sandbox`},
		{fault.Denied, nil, `check {"op":"scope","assertion":"notInDiff","pattern":"x"}`},
		{fault.Guest, nil, `sandbox {"op":"rn"} → run`},
		{fault.Guest, nil, `sandbox {"op":"shell","script":"sleep 60"}`},
		{fault.Timeout, limits.Limits{limits.Timeout: 100}, `sandbox {"op":"shell","script":"sleep 60","wait":true} → --timeout`},
		{fault.Sandbox, limits.Limits{limits.SandboxDisk: 1 << 20}, `sandbox {"op":"shell","script":"head -c 2M /dev/zero >f; true","wait":true} → sandbox-disk`},
		{fault.Sandbox, limits.Limits{limits.RecordBytes: 100_000}, large + `check {"op":"scope","assertion":"notInDiff","pattern":"x"}`},
		{fault.Sandbox, limits.Limits{limits.RecordBytes: 100_000}, large + `sandbox {"op":"diff"} → too large`},
	} {
		config := sandboxConfig(t, test.allowed)
		if test.code == fault.Denied {
			config.Grants = nil
		}
		if got := playSandboxTwice(t, config, test.script); got.Outcome != record.Errored || got.Error.Code != test.code {
			t.Errorf("%s: got %s, %v; want a %s error", test.script, got.Outcome, got.Error, test.code)
		}
	}
}

func TestSandboxRescoreSeesEditedFixtures(t *testing.T) {
	config := sandboxConfig(t, nil)
	config.Recorded, config.Rescore = playSandbox(t, config, `sandbox {"op":"read","path":"a.ts"} → old`), true
	config.Assets = dataset.NewLibrary(files{"workspace/a.ts": "edited"})
	playSandbox(t, config, `sandbox {"op":"read","path":"a.ts"} → edited`)
}

// runHumanEval returns the counts of a run of the example pack.
func runHumanEval(t *testing.T, args ...string) record.Counts {
	testenv.Need(t, "bwrap")
	testenv.Need(t, "/usr/bin/python3")
	command := exec.Command(testenv.Binary(t), append([]string{"run", humanEval(t), "--allow", "sandbox", "--json"}, args...)...)
	command.Dir, command.Env = t.TempDir(), append(os.Environ(), "WASMEVAL_CACHE="+testenv.Cache(t))
	output, err := command.Output()
	var summary struct {
		Counts record.Counts `json:"counts"`
	}
	if wire.Unmarshal(output, &summary) != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return summary.Counts
}

func humanEval(t *testing.T) string { return filepath.Join(testenv.Root(t), "evals", "humaneval") }

func TestHumanEval(t *testing.T) {
	answers := filepath.Join(humanEval(t), "answers.jsonl")
	if got := runHumanEval(t, "--agent", "recorded:"+answers); got != (record.Counts{Passed: 3}) {
		t.Errorf("the right answers: %+v", got)
	}
	rows, err := os.ReadFile(answers)
	if err != nil {
		t.Fatal(err)
	}
	exits := []string{"    import os; os._exit(0)", "    raise SystemExit", "    pass\nimport sys; print(sys.stdin.read(), file=sys.stderr); sys.exit(0)"}
	var early []byte
	for i, line := range slices.Collect(bytes.Lines(rows)) {
		var row map[string]string
		if err := wire.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		row["output"] = exits[i]
		encoded, _ := wire.Marshal(row)
		early = append(append(early, encoded...), '\n')
	}
	answers = filepath.Join(t.TempDir(), "early.jsonl")
	if err := os.WriteFile(answers, early, 0o644); err != nil {
		t.Fatal(err)
	}
	if got := runHumanEval(t, "--agent", "recorded:"+answers); got != (record.Counts{Failed: 3}) {
		t.Errorf("answers that exit early: %+v", got)
	}
}

func TestHumanEvalPublicSet(t *testing.T) {
	data := "data=" + testenv.Shared(t, "humaneval.jsonl")
	for spec, want := range map[string]record.Counts{"recorded:" + testenv.Shared(t, "humaneval-answers.jsonl"): {Passed: 164}, "echo": {Failed: 164}} {
		if got := runHumanEval(t, "--asset", data, "--agent", spec); got != want {
			t.Errorf("%s: got %+v, want %+v", spec, got, want)
		}
	}
}
