package promises

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

const (
	exitFailed      = 1
	exitErrored     = 2
	exitInterrupted = 130

	mib = 1 << 20
	// hang is far beyond any cap on CPU time, even on a busy machine.
	hang = 10 * time.Minute
)

// cost is what a process takes of the host, with its children.
type cost struct {
	cpu    time.Duration
	memory int64
}

// desk runs the binary in a folder of its own, and fails the test if that crashes or costs too much.
type desk struct {
	*testing.T
	dir     string
	program []string
	environ []string
	most    cost
	// full means default limits, and inputs large enough to reach them.
	full bool
}

func newDesk(t *testing.T) *desk {
	return &desk{
		T: t, dir: t.TempDir(), program: []string{testenv.Binary(t)}, most: cost{hang, 2048 * mib},
		environ: append(os.Environ(), "WASMEVAL_HOME="+t.TempDir(), "WASMEVAL_CACHE="+testenv.Cache(t)),
	}
}

// scale picks a size for lowered limits or for the default ones.
func (d *desk) scale(lowered, full int) int {
	if d.full {
		return full
	}
	return lowered
}

// useEmptyCache returns the folder.
func (d *desk) useEmptyCache() string {
	cache := d.TempDir()
	d.environ = append(d.environ, "WASMEVAL_CACHE="+cache)
	return cache
}

type ending struct {
	cost
	exit           int
	stdout, stderr string
	// cpuAtInterrupt is 0 if the process ended first.
	cpuAtInterrupt time.Duration
}

func (e ending) output() string { return e.stdout + e.stderr }

// head keeps the start of a process's output.
type head struct{ kept bytes.Buffer }

func (h *head) Write(text []byte) (int, error) {
	h.kept.Write(text[:min(len(text), 4*mib-h.kept.Len())])
	return len(text), nil
}

// interrupted runs a command, and presses Ctrl-C once when its cost so far makes due true.
func (d *desk) interrupted(due func(cost) bool, args ...string) (ended ending) {
	d.Helper()
	ctx, kill := context.WithTimeout(d.Context(), hang)
	defer kill()
	var stdout, stderr head
	command := exec.CommandContext(ctx, d.program[0], slices.Concat(d.program[1:], args)...)
	command.Dir, command.Env, command.Stdout, command.Stderr = d.dir, d.environ, &stdout, &stderr
	forgetOwnPeak()
	d.check(command.Start())
	exited := make(chan error)
	go func() { exited <- command.Wait() }()
	for running := true; running; {
		select {
		case <-exited:
			running = false
		case <-time.After(20 * time.Millisecond):
			switch now := costSoFar(command.Process.Pid); {
			case now.memory > d.most.memory || now.cpu > d.most.cpu:
				ended.cost = now
				kill()
			case ended.cpuAtInterrupt == 0 && now.cpu > 0 && due(now):
				ended.cpuAtInterrupt = now.cpu
				_ = command.Process.Signal(os.Interrupt)
			}
		}
	}
	state := command.ProcessState
	ended.cost = cost{max(ended.cpu, state.UserTime()+state.SystemTime()), max(ended.memory, peakMemory(state))}
	ended.exit, ended.stdout, ended.stderr = state.ExitCode(), stdout.kept.String(), stderr.kept.String()
	d.Logf("%s: %v of CPU, %d MiB", args[0], ended.cpu.Round(time.Millisecond), ended.memory/mib)
	if ended.cpu > d.most.cpu || ended.memory > d.most.memory {
		d.Fatalf("%s took more than %v or %d MiB", args[0], d.most.cpu, d.most.memory/mib)
	}
	if ended.exit < 0 || strings.Contains(ended.stderr, "\ngoroutine ") || strings.Contains(ended.output(), "a bug in wasmeval") {
		d.Fatalf("%s crashed or hung: %v\n%.2000s", args[0], state, ended.output())
	}
	return ended
}

func (d *desk) expect(exit int, args ...string) ending {
	d.Helper()
	ended := d.interrupted(func(cost) bool { return false }, args...)
	if ended.exit != exit {
		d.Fatalf("wasmeval %s: exit code %d, want %d\n%.2000s", strings.Join(args, " "), ended.exit, exit, ended.output())
	}
	return ended
}

func (d *desk) path(name string) string { return filepath.Join(d.dir, name) }

func (d *desk) write(name, text string) string {
	d.Helper()
	d.check(os.MkdirAll(filepath.Dir(d.path(name)), 0o777))
	d.check(os.WriteFile(d.path(name), []byte(text), 0o666))
	return name
}

func (d *desk) read(name string) string {
	d.Helper()
	data, err := os.ReadFile(d.path(name))
	d.check(err)
	return string(data)
}

// results are in plan order.
func (d *desk) results(run string) (results []*record.Result) {
	d.Helper()
	stored, err := store.Open(d.path(run))
	d.check(err)
	for result, err := range stored.Results() {
		d.check(err)
		results = append(results, result)
	}
	return results
}

func (d *desk) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}
