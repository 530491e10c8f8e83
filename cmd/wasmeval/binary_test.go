package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

// desk is a working directory with its own record of trust.
type desk struct {
	t   *testing.T
	dir string
	env []string
}

func newDesk(t *testing.T, env ...string) *desk {
	dir := t.TempDir()
	return &desk{t, dir, append(append(os.Environ(), "WASMEVAL_CACHE="+testenv.Cache(t), "WASMEVAL_HOME="+t.TempDir(), "OPENAI_API_KEY=made-up-key"), env...)}
}

func (d *desk) command(args ...string) *exec.Cmd {
	command := exec.Command(testenv.Binary(d.t), args...)
	command.Dir, command.Env = d.dir, d.env
	return command
}

// run returns standard output, and fails the test on another exit code.
func (d *desk) run(wantCode int, args ...string) string {
	d.t.Helper()
	command := d.command(args...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || command.ProcessState.ExitCode() != wantCode {
		d.t.Fatalf("wasmeval %s: %v, want exit code %d\n%s%s", strings.Join(args, " "), err, wantCode, stdout, &stderr)
	}
	return string(stdout)
}

func (d *desk) write(name, text string) {
	d.t.Helper()
	path := filepath.Join(d.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
		d.t.Fatal(err)
	}
}

type result struct {
	ID, Agent, Outcome string
	Attempt, Fuel      int64
	Assertions         []struct {
		Name   string
		Score  float64
		Passed bool
	}
}

func decodeLines[Line any](text string) (lines []Line, err error) {
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		var line Line
		if err := decoder.Decode(&line); err != nil {
			return nil, fmt.Errorf("line %d: %w", len(lines)+1, err)
		}
		lines = append(lines, line)
	}
	return lines, nil
}

func (d *desk) results(run string) []result {
	d.t.Helper()
	results, err := decodeLines[result](d.run(0, "show", run, "--json"))
	if err != nil {
		d.t.Fatal(err)
	}
	return results
}
