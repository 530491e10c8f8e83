package agent

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/remote"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

const canary = "sk-CANARY/1234"

// variables is an Env with the given NAME=VALUE pairs and the PATH.
func variables(pairs ...string) Env {
	pairs = append(pairs, "PATH="+os.Getenv("PATH"))
	return Env{Environ: pairs, Concurrency: 8, Getenv: func(name string) string {
		for _, pair := range pairs {
			if value, found := strings.CutPrefix(pair, name+"="); found {
				return value
			}
		}
		return ""
	}}
}

func mustOpen(t testing.TB, config Config, env Env) Agent {
	t.Helper()
	agent, err := New(config, env)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = agent.Close() })
	return agent
}

func begin(t testing.TB, config Config) Session {
	t.Helper()
	return mustOpen(t, config, variables()).NewSession(SessionOptions{})
}

func text(prompt string) transcript.Input { return transcript.Input{Text: prompt} }

func answering(turn transcript.Turn, option string) transcript.Input {
	input := text(option)
	for _, event := range turn.Events {
		if event.Request != nil {
			input.Responses = append(input.Responses, transcript.Response{RequestID: event.Request.ID, OptionID: option})
		}
	}
	return input
}

// outline writes a turn on one line.
func outline(turn transcript.Turn) string {
	parts := []string{string(turn.Status)}
	for _, e := range turn.Events {
		fields := []string{string(e.Type), e.Name, string(e.Status), e.Text, e.Message, string(e.Input), string(e.Output)}
		if e.Request != nil {
			fields = append(fields, e.Request.Action)
		}
		for _, file := range e.Files {
			fields = append(fields, fmt.Sprintf("%s:%s", file.MimeType, file.Data))
		}
		parts = append(parts, strings.Join(strings.Fields(strings.Join(fields, " ")), " "))
	}
	if turn.Data != nil {
		parts = append(parts, "data "+string(turn.Data))
	}
	return strings.Join(parts, " | ")
}

func expectTurn(t *testing.T, session Session, input transcript.Input, want string) transcript.Turn {
	t.Helper()
	turn, err := session.Send(t.Context(), input)
	if err != nil {
		t.Fatalf("%q: %v", input.Text, err)
	}
	if got := outline(turn); got != want {
		t.Errorf("%q:\n got %s\nwant %s", input.Text, got, want)
	}
	return turn
}

func expectFault(t *testing.T, err error, code fault.Code, words string) (fatal bool) {
	t.Helper()
	coded, ok := errors.AsType[*fault.Error](err)
	if !ok || coded.Code != code || !strings.Contains(coded.Message+" "+coded.Hint, words) {
		t.Fatalf("got %#v, want a %s error with %q", err, code, words)
	}
	if strings.Contains(coded.Message+coded.Hint, "CANARY") {
		t.Errorf("the key is in %q", coded.Message)
	}
	return coded.Fatal
}

// expectHopeless checks that a dead agent errors some turns, and then stops the run.
func expectHopeless(t *testing.T, agent Agent, words string) {
	t.Helper()
	for turn := 1; turn <= remote.HopelessAfter; turn++ {
		if fatal := expectFault(t, sendOnce(t, agent, "hi"), fault.Agent, words); fatal != (turn == remote.HopelessAfter) {
			t.Fatalf("turn %d: fatal is %v", turn, fatal)
		}
	}
}

// sendOnce returns the error of a new session's first turn.
func sendOnce(t *testing.T, agent Agent, prompt string) error {
	session := agent.NewSession(SessionOptions{})
	defer session.Close()
	_, err := session.Send(t.Context(), text(prompt))
	return err
}

func expectIn(t *testing.T, body string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(body, part) {
			t.Errorf("%s\nlacks %s", body, part)
		}
	}
}

// folder makes a folder from pairs of names and contents.
func folder(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(files[i+1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func example(t testing.TB, name string) string {
	return filepath.Join(testenv.Root(t), "evals", "agents", name)
}

// listen starts a server that prints its URL, and returns that.
func listen(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	var log strings.Builder
	command.Stderr = &log
	stdout, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Process.Kill()
		if _ = command.Wait(); t.Failed() {
			t.Log(log.String())
		}
	})
	url, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(url)
}
