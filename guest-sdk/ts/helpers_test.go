package ts_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

// attempt is a line of `show --json`.
type attempt struct {
	ID          string
	Outcome     string
	Description string
	Fuel        uint64
	Assertions  []map[string]any
	Error       *fault.Error
	Metadata    json.RawMessage
	SkipReason  string
}

type finished struct {
	stdout, stderr string
	exit           int
}

func wasmeval(t *testing.T, args ...string) finished {
	t.Helper()
	command := exec.CommandContext(t.Context(), testenv.Binary(t), args...)
	command.Dir = t.TempDir()
	command.Env = append(os.Environ(), "WASMEVAL_CACHE="+testenv.Cache(t), "WASMEVAL_HOME="+command.Dir, "HOST_CANARY=visible",
		"OPENAI_API_KEY=test-key", "OPENAI_BASE_URL="+judgeServer(t))
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return finished{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// run returns the run's folder and its attempts.
func run(t *testing.T, source string, args ...string) (string, []attempt) {
	t.Helper()
	source, err := filepath.Abs(source)
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(t.TempDir(), "run")
	ran := wasmeval(t, append([]string{"run", source, "--out", dir}, args...)...)
	var attempts []attempt
	for line := range strings.Lines(wasmeval(t, "show", dir, "--json").stdout) {
		var each attempt
		if err := json.Unmarshal([]byte(line), &each); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		attempts = append(attempts, each)
	}
	if len(attempts) == 0 {
		t.Fatalf("nothing ran (exit %d):\n%s%s", ran.exit, ran.stdout, ran.stderr)
	}
	return dir, attempts
}

func allPass(t *testing.T, attempts []attempt) {
	t.Helper()
	for _, each := range attempts {
		if each.Outcome != "passed" {
			t.Errorf("%s %s: %+v %v", each.ID, each.Outcome, each.Error, each.Assertions)
		}
	}
}

func project(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// installZod copies zod into a project, as npm would.
func installZod(t *testing.T, dir string) {
	t.Helper()
	if err := os.CopyFS(filepath.Join(dir, "node_modules", "zod"), os.DirFS(filepath.Join(testenv.NodeModules(t), "zod"))); err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T, answer func(*http.Request) any) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer(r))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// puppet is an agent that the eval scripts: a prompt that is a JSON object is
// the turn to reply with. It describes files, answers and schemas, and echoes the rest.
func puppet(t *testing.T) string {
	meeting := make(chan struct{})
	return serve(t, func(r *http.Request) any {
		var input struct {
			Text                     string
			Files, Responses, Schema json.RawMessage
		}
		if err := json.NewDecoder(r.Body).Decode(&input); err != nil {
			return err.Error()
		}
		switch {
		case strings.HasPrefix(input.Text, "{"):
			return json.RawMessage(input.Text)
		case input.Text == "hang":
			<-r.Context().Done()
		case input.Text == "meet":
			select {
			case meeting <- struct{}{}:
			case <-meeting:
			case <-r.Context().Done():
			}
		}
		return map[string]any{
			"status": "completed", "toolObservability": true,
			"events": []any{map[string]any{"type": "message", "role": "assistant", "text": input.Text}},
			"data":   map[string]any{"files": input.Files, "responses": input.Responses, "schema": input.Schema},
		}
	})
}

// judgeServer approves of everything that lacks the word REJECT.
func judgeServer(t *testing.T) string {
	return serve(t, func(r *http.Request) any {
		var request bytes.Buffer
		_, _ = request.ReadFrom(r.Body)
		prompt, met := request.String(), !strings.Contains(request.String(), "REJECT")
		verdict := map[string]any{"reasons": "as scripted", "choice": map[bool]string{true: "Y", false: "N"}[met]}
		if strings.Contains(prompt, `"E"`) {
			verdict["choice"] = map[bool]string{true: "C", false: "D"}[met]
		}
		if strings.Contains(prompt, "verdicts") {
			var verdicts []any
			for n := 1; strings.Contains(prompt, fmt.Sprint("criterion", n)); n++ {
				verdicts = append(verdicts, map[string]any{"criterion": n, "reasons": "as scripted", "met": met || n > 1})
			}
			verdict = map[string]any{"verdicts": verdicts}
		}
		content, _ := json.Marshal(verdict)
		return map[string]any{
			"choices": []any{map[string]any{"finish_reason": "stop", "message": map[string]any{"role": "assistant", "content": string(content)}}},
			"usage":   map[string]any{"prompt_tokens": 1, "completion_tokens": 1},
		}
	})
}
