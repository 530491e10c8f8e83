//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

type family int

const (
	ours family = iota
	peer
	floor
)

// runner is one way to run a workload.
type runner struct {
	key, name string
	family    family
	// source is the folder, beside this file, that its projects start as.
	source string
	// slow runners take minutes over 10,000 cases.
	slow bool
	// requests is how many each case makes, if not one. judged runners make one more in all, to try the judge.
	requests int
	judged   bool
	// program is a peer's, within the folder that the peers are installed in. The others name theirs in args.
	program string
	prepare func(*job) error
	// row is a case as the runner reads it, if that differs.
	row     func(testCase) any
	args    func(*job) []string
	environ []string
	// passes counts the cases that the last run passed.
	passes func(j *job, output []byte) (int, error)
	// exitCode means that some cases failed.
	exitCode int
}

var (
	typescript = wasmeval("ts", "wasmeval, TypeScript", "dataset")
	golang     = wasmeval("go", "wasmeval, Go", "go")
	rust       = wasmeval("rust", "wasmeval, Rust", "rust")
	runners    = []*runner{typescript, wasmeval("ts-array", "wasmeval, TypeScript array", "array"), golang, rust, evalite, promptfoo, inspect, bare}
)

func wasmeval(key, name, source string) *runner {
	return &runner{
		key: key, name: name, source: "evals/" + source, exitCode: exitSomeFailed,
		prepare: func(j *job) error {
			if j.agent == "recorded" {
				answers := j.jsonLines(func(c testCase) any {
					return map[string]string{"input": c.Prompt, "output": string(answerIn([]byte(c.Prompt)))}
				})
				if err := os.WriteFile(filepath.Join(j.dir, "answers.jsonl"), answers, 0o666); err != nil {
					return err
				}
			}
			_, _, err := timed(j.command(j.binary, "trust", "."))
			return err
		},
		args: func(j *job) []string {
			args := []string{j.binary, "run", ".", "--json", "--agent", j.agentSpec(), "--concurrency", strconv.Itoa(j.concurrency)}
			if j.runner.judged {
				args = append(args, "--judge", "openai:"+judgeName)
			}
			return args
		},
		passes: func(j *job, output []byte) (int, error) {
			var summary runSummary
			err := json.Unmarshal(output, &summary)
			if counts := summary.Counts; err == nil && counts.Passed+counts.Failed != j.cases {
				err = fmt.Errorf("%+v of %d cases", counts, j.cases)
			}
			j.lastRun = summary.Run
			return summary.Counts.Passed, err
		},
	}
}

type runSummary struct {
	Run    string
	Counts struct{ Passed, Failed int }
}

var bare = &runner{
	key: "bare", name: "Bare Go HTTP loop", family: floor,
	args:   func(j *job) []string { return []string{j.self, "bare"} },
	passes: func(_ *job, output []byte) (int, error) { return number(output) },
}

var evalite = &runner{
	key: "evalite", name: "evalite", family: peer, source: "peers/evalite", program: "evalite/node_modules/.bin/evalite",
	// evalite saves its runs in node_modules, so each project needs its own.
	prepare: func(j *job) error {
		modules := filepath.Join(j.dir, "node_modules")
		err := os.Mkdir(modules, 0o777)
		for _, name := range []string{"evalite", "vitest", "better-sqlite3"} {
			err = errors.Join(err, os.Symlink(filepath.Join(j.peers, "evalite/node_modules", name), filepath.Join(modules, name)))
		}
		return err
	},
	args:   func(*job) []string { return []string{"run", "--hideTable"} },
	passes: countedBy("node/bin/node", "count.cjs"),
}

var promptfoo = &runner{
	key: "promptfoo", name: "promptfoo", family: peer, source: "peers/promptfoo", program: "promptfoo/node_modules/.bin/promptfoo",
	slow: true, exitCode: 100,
	environ: []string{
		"PROMPTFOO_CONFIG_DIR=.promptfoo", "PROMPTFOO_DISABLE_TELEMETRY=1", "PROMPTFOO_DISABLE_UPDATE=1", "PROMPTFOO_DISABLE_SHARING=1",
		"PROMPTFOO_DISABLE_REMOTE_GENERATION=1", "PROMPTFOO_DISABLE_DEBUG_LOG=1",
	},
	row: func(c testCase) any { return map[string]any{"vars": c} },
	args: func(j *job) []string {
		return []string{"eval", "--no-cache", "--no-table", "--no-progress-bar", "--max-concurrency", strconv.Itoa(j.concurrency)}
	},
	passes: func(_ *job, output []byte) (int, error) {
		found := regexp.MustCompile(`([\d,]+) passed`).FindSubmatch(output)
		if found == nil {
			return 0, fmt.Errorf("no count of passes in: %s", tail(output))
		}
		return strconv.Atoi(strings.ReplaceAll(string(found[1]), ",", ""))
	},
}

var inspect = &runner{
	key: "inspect", name: "Inspect AI", family: peer, source: "peers/inspect", program: "inspect/bin/inspect", slow: true,
	environ: []string{"XDG_DATA_HOME=.data", "XDG_CACHE_HOME=.cache"},
	args: func(j *job) []string {
		concurrency := strconv.Itoa(j.concurrency)
		return []string{
			"eval", "task.py", "--model", "openai/mock", "-M", "responses_api=false", "--display", "none",
			"--max-connections", concurrency, "--max-samples", concurrency, "--no-log-realtime", "--no-score-display", "--log-buffer", strconv.Itoa(j.cases),
		}
	},
	passes: countedBy("inspect/bin/python", "task.py"),
}

// countedBy reads what a peer saved, with a script of its project.
func countedBy(interpreter, script string) func(*job, []byte) (int, error) {
	return func(j *job, _ []byte) (int, error) {
		_, output, err := timed(j.command(filepath.Join(j.peers, interpreter), script))
		if err != nil {
			return 0, err
		}
		return number(output)
	}
}

func number(output []byte) (int, error) { return strconv.Atoi(strings.TrimSpace(string(output))) }
