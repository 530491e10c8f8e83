package hostfns_test

import (
	"testing"

	"github.com/wasmeval/wasmeval/hostfns"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/sandbox"
)

func configWithBubblewrap(t *testing.T) hostfns.Config {
	t.Helper()
	config, confined := standardConfig(), sandboxConfig(t, nil)
	config.Grants, config.Sandbox = confined.Grants, confined.Sandbox
	return config
}

func shellStep(script string) string {
	return `sandbox {"op":"shell","wait":true,"script":` + quoted(script) + `}`
}

func TestRescoreUsesASandboxOnlyWhenItCanBeRebuilt(t *testing.T) {
	config := configWithBubblewrap(t)
	rescore := func(stored *record.Attempt, backend sandbox.Backend, script ...string) *record.Attempt {
		edited := config
		edited.Agent, edited.Sandbox, edited.Recorded, edited.Rescore = nil, backend, journaled(t, stored), true
		return play(t, edited, script...)
	}
	write, show, count := shellStep("echo one > f"), shellStep("cat f")+` => "one\n"`, shellStep("wc -c < f")

	stored := play(t, config, send("a"), write, show)
	expect(t, rescore(stored, nil, send("a"), write, show), "passed succeeded=1")
	expect(t, rescore(stored, nil, send("a"), shellStep("echo two > f"), shellStep("cat f")+" => diverged"), "errored/diverged")
	expect(t, rescore(stored, config.Sandbox, send("a"), write, count+` => "4\n"`), "passed succeeded=1")

	config.Agent = shellAgent{}
	stored = play(t, config, send("a"), write, show)
	expect(t, rescore(stored, config.Sandbox, send("a"), write, show), "passed succeeded=1")
	expect(t, rescore(stored, config.Sandbox, send("a"), write, count), "errored/diverged")
}

func TestCleanupMayRunAfterATimeout(t *testing.T) {
	config := configWithBubblewrap(t)
	config.Limits = limits.Limits{limits.Timeout: 10}
	expect(t, play(t, config, send("hang"), shellStep("echo tidy")+` => "tidy\n"`), "errored/timeout")
}

func TestTheSchemaDescribesTheSandbox(t *testing.T) {
	script := steps(`sandbox {"op":"info"}`, `sandbox {"op":"upload","asset":"data","ignore":["deep"]}`, send("a"),
		`sandbox {"op":"write","files":[{"path":"a.js","content":"x"},{"path":"b","base64":"AA=="}]}`,
		`sandbox {"op":"run","command":"cat","args":["a.js"]}`, "wait {}", shellStep("rm sums.csv"),
		`sandbox {"op":"read","path":"a.js"}`, `sandbox {"op":"read","path":"b","binary":true}`, `sandbox {"op":"read","path":"c"}`,
		`sandbox {"op":"exists","path":"b"}`, `sandbox {"op":"sources"}`, `sandbox {"op":"diff"}`,
		checkValue(`{"$file":"a.js"}`, `{"kind":"equals","expected":"x"}`, ""), assert("fileDeleted", `,"name":"sums.csv"`))
	attempt, replies := execute(t.Context(), configWithBubblewrap(t), script)
	expect(t, attempt, "passed equals=1 fileDeleted(sums.csv)=1")
	loadABISchema(t).requireExchanges(t, script, replies)
}
