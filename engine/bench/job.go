//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	sourceDir = "engine/bench"
	// A quick measurement is repeated more than was asked, up to one of these.
	enoughSeconds, mostRepeats = 0.5, 15
)

var agentKinds = []string{"openai", "responses", "anthropic", "http", "ai-sdk", "exec", "node", "recorded", "echo"}

type bench struct {
	options
	ctx        context.Context
	root, self string
	environ    []string
	patience   float64
	// jobs lets sections share measurements.
	jobs map[jobKey]*job
}

type jobKey struct {
	*runner
	workload
}

// job is a runner's project for a workload.
type job struct {
	*bench
	workload
	runner  *runner
	dir     string
	mockURL string
	// lastRun is the folder that wasmeval saved to.
	lastRun string
	// Warming up gives build for wasmeval, and cold for the others.
	build, cold, warm sample
}

func newBench(ctx context.Context, o options) (b *bench, err error) {
	b = &bench{options: o, ctx: ctx, jobs: map[jobKey]*job{}}
	if b.root, err = os.Getwd(); err != nil {
		return nil, err
	}
	if b.self, err = os.Executable(); err != nil {
		return nil, err
	}
	// Only what the toolchains need is passed on: no keys, proxies or tuning.
	for _, name := range strings.Fields("HOME TMPDIR GOCACHE GOMODCACHE GOPATH GOFLAGS GOROOT CGO_ENABLED CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN") {
		if value, isSet := os.LookupEnv(name); isSet {
			b.environ = append(b.environ, name+"="+value)
		}
	}
	b.environ = append(b.environ, "PATH="+filepath.Join(o.peers, "node/bin")+":"+os.Getenv("PATH"), "NO_COLOR=1", "DO_NOT_TRACK=1",
		"WASMEVAL_CACHE="+o.cache, "WASMEVAL_HOME="+filepath.Join(o.work, "home"))
	return b, nil
}

// checkInstalled also has cargo fetch its crates, while it can.
func (b *bench) checkInstalled() error {
	if _, err := os.Stat(sourceDir); err != nil {
		return fmt.Errorf("run this from the repository's root: %w", err)
	}
	if len(b.sections) == 0 {
		return nil
	}
	for _, r := range b.chosen() {
		if _, err := os.Stat(filepath.Join(b.peers, r.program)); r.family == peer && err != nil {
			return fmt.Errorf("%s is not installed: run `make bench-peers`, or leave it out of -runners", r.name)
		}
	}
	if !slices.Contains(b.chosen(), rust) {
		return nil
	}
	j, err := b.newJob(rust, b.oneCase())
	if err != nil {
		return err
	}
	command := j.command(b.binary, "list", ".")
	command.Env = slices.Concat(os.Environ(), command.Env)
	_, _, err = timed(command)
	return err
}

func (b *bench) chosen() []*runner {
	return slices.DeleteFunc(slices.Clone(runners), func(r *runner) bool { return !slices.Contains(b.runners, r.key) })
}

func (b *bench) newJob(r *runner, w workload) (j *job, err error) {
	j = &job{bench: b, workload: w, runner: r}
	if err := os.MkdirAll(b.work, 0o777); err != nil {
		return nil, err
	}
	if j.dir, err = os.MkdirTemp(b.work, fmt.Sprintf("%s-%d-", r.key, w.cases)); err != nil {
		return nil, err
	}
	if r.source != "" {
		err = os.CopyFS(j.dir, os.DirFS(filepath.Join(sourceDir, r.source)))
	}
	if err == nil {
		err = j.writeCases()
	}
	if err == nil && r.prepare != nil {
		err = r.prepare(j)
	}
	return j, err
}

// measure makes a project, warms it up and times it.
func (b *bench) measure(r *runner, w workload) (*job, error) {
	if j := b.jobs[jobKey{r, w}]; j != nil {
		return j, nil
	}
	j, err := b.newJob(r, w)
	if err == nil {
		err = j.warmUp()
	}
	if err == nil {
		j.warm, err = b.repeat(func() (sample, error) { return j.run() })
	}
	if err != nil {
		return nil, err
	}
	b.jobs[jobKey{r, w}] = j
	return j, nil
}

// warmUp runs one case: wasmeval builds the whole project for it, and peers fill their caches and make their databases.
func (j *job) warmUp() (err error) {
	if j.runner.family == ours {
		// wasmeval does not cache the build of a file that has only just been written.
		err = filepath.WalkDir(j.dir, func(path string, _ fs.DirEntry, err error) error {
			return cmp.Or(err, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Minute)))
		})
		if err != nil {
			return err
		}
		j.build, _, err = timed(j.command(j.binary, "run", ".", "--shard", fmt.Sprint("1/", j.cases), "--agent", "echo", "--judge", "skip"), exitSomeFailed)
		return err
	}
	whole := j.workload
	j.workload = j.oneCase()
	if err = j.writeCases(); err == nil {
		j.cold, err = j.run()
	}
	j.workload = whole
	return errors.Join(err, j.writeCases())
}

func (j *job) writeCases() error {
	return os.WriteFile(filepath.Join(j.dir, casesFile), j.jsonLines(func(c testCase) any {
		if j.runner.row != nil {
			return j.runner.row(c)
		}
		return c
	}), 0o666)
}

func (b *bench) repeat(once func() (sample, error)) (sample, error) {
	var samples []sample
	for spent := 0.0; ; {
		taken, err := once()
		if err != nil {
			return taken, err
		}
		samples, spent = append(samples, taken), spent+taken.wall
		enough := len(samples) >= b.repeats && (b.repeats == 1 || spent > enoughSeconds || len(samples) >= mostRepeats)
		if enough || spent > b.patience && !b.thorough {
			return median(samples), nil
		}
	}
}

func (j *job) command(args ...string) *exec.Cmd {
	return j.bench.command(j.dir, slices.Concat(j.runner.environ, []string{
		"OPENAI_BASE_URL=" + j.mockURL + "/v1", "OPENAI_API_KEY=mock", "ANTHROPIC_BASE_URL=" + j.mockURL, "ANTHROPIC_API_KEY=mock",
		fmt.Sprint("CONCURRENCY=", j.concurrency),
	}), args...)
}

// run counts only if the runner made every request once, and passed just the cases that should pass.
func (j *job) run(changes ...func(*exec.Cmd)) (sample, error) {
	server, err := j.startMock()
	if err != nil {
		return sample{}, err
	}
	defer server.Close()
	args := j.runner.args(j)
	if j.runner.program != "" {
		args = slices.Insert(args, 0, filepath.Join(j.peers, j.runner.program))
	}
	command := j.command(args...)
	for _, change := range changes {
		change(command)
	}
	taken, output, err := timed(command, j.runner.exitCode)
	if err != nil {
		return taken, err
	}
	passed, err := j.runner.passes(j, output)
	if requests := int(server.requests.Load()); err == nil && (passed != j.passing() || requests != j.expectedRequests()) {
		err = fmt.Errorf("%d cases passed with %d requests, not %d with %d\n%s", passed, requests, j.passing(), j.expectedRequests(), tail(output))
	}
	return taken, err
}

func (j *job) startMock() (*mock, error) {
	server, err := startMock(j.workload)
	if err == nil {
		j.mockURL = server.url()
	}
	return server, err
}

// emptyCache makes wasmeval start cold.
func (j *job) emptyCache(command *exec.Cmd) {
	cache := filepath.Join(j.work, "cold-cache")
	_ = os.RemoveAll(cache)
	command.Env = append(command.Env, "WASMEVAL_CACHE="+cache)
}

func (j *job) expectedRequests() int {
	switch {
	case slices.Contains([]string{"exec", "node", "recorded", "echo"}, j.agent):
		return 0
	case j.runner.judged:
		return 2*j.cases + 1
	}
	return j.cases * cmp.Or(j.runner.requests, 1)
}

func (j *job) agentSpec() string {
	switch j.agent {
	case "http":
		return j.mockURL + "/agent"
	case "ai-sdk":
		return "ai-sdk:" + j.mockURL + "/ai-sdk"
	case "exec":
		return fmt.Sprintf("exec:exec %q agent", j.self)
	case "node":
		return "node:" + filepath.Join(j.root, sourceDir, "evals/agent.mjs")
	case "recorded":
		return "recorded:answers.jsonl"
	case "echo":
		return j.agent
	}
	return cmp.Or(j.agent, "openai") + ":mock"
}
