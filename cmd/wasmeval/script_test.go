package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

type modelKey struct{}

func TestScripts(t *testing.T) {
	binary, root := testenv.Binary(t), testenv.Root(t)
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts",
		Setup: func(env *testscript.Env) error {
			model := newModelServer()
			env.Defer(model.Close)
			env.Values[modelKey{}] = model
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("REPO", root)
			env.Setenv("GOCACHE", strings.TrimSpace(string(goCache)))
			env.Setenv("WASMEVAL_CACHE", testenv.Cache(t))
			env.Setenv("WASMEVAL_HOME", filepath.Join(env.WorkDir, ".wasmeval", "home"))
			env.Setenv("OPENAI_BASE_URL", model.URL)
			env.Setenv("MODEL_URL", model.URL)
			env.Setenv("OPENAI_API_KEY", "CANARY-0123456789")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "calls": calls, "replace": replace, "expand": expand, "edit-journal": editJournal, "unpack": unpack, "await": await,
			"same-results": sameResults,
		},
	})
}

// exits CODE ARGS... runs wasmeval and checks its exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec("wasmeval", args[1:]...); err != nil {
		exited, isExit := errors.AsType[*exec.ExitError](err)
		if !isExit {
			ts.Fatalf("%v", err)
		}
		code = exited.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exited with %d", code)
	}
}

// calls AGENT JUDGE checks how often the model was called since the last check.
func calls(ts *testscript.TestScript, _ bool, args []string) {
	model := ts.Value(modelKey{}).(*modelServer)
	if got := fmt.Sprint(model.agentCalls.Swap(0), model.judgeCalls.Swap(0)); got != strings.Join(args, " ") {
		ts.Fatalf("the agent and the judge were called %s times", got)
	}
}

// replace FILE OLD NEW edits a file.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s lacks %s", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o666))
}

// expand FILE fills in a file's variables.
func expand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o666))
}

// await GLOB COUNT waits for that many files to match.
func await(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[1])
	ts.Check(err)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if found, _ := filepath.Glob(ts.MkAbs(args[0])); len(found) >= count {
			return
		}
	}
	ts.Fatalf("there are not %d of %s", count, args[0])
}

func readJournal(ts *testscript.TestScript, run string) []byte {
	decoder, err := zstd.NewReader(nil)
	ts.Check(err)
	defer decoder.Close()
	lines, err := decoder.DecodeAll([]byte(ts.ReadFile(filepath.Join(run, "journal.jsonl.zst"))), nil)
	ts.Check(err)
	return lines
}

// unpack RUN prints a run's journal.
func unpack(ts *testscript.TestScript, _ bool, args []string) {
	_, err := ts.Stdout().Write(readJournal(ts, args[0]))
	ts.Check(err)
}

// edit-journal RUN OLD NEW [forge] changes a journal; with forge, it mends the digests too.
func editJournal(ts *testscript.TestScript, _ bool, args []string) {
	var edited []byte
	for line := range bytes.Lines(readJournal(ts, args[0])) {
		line = bytes.ReplaceAll(line, []byte(args[1]), []byte(args[2]))
		if body := line[:bytes.LastIndex(line, []byte(`,"digest"`))]; len(args) > 3 {
			line = fmt.Appendf(nil, "%s,\"digest\":\"%x\"}\n", body, sha256.Sum256(body))
		}
		edited = append(edited, line...)
	}
	encoder, err := zstd.NewWriter(nil)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(filepath.Join(args[0], "journal.jsonl.zst")), encoder.EncodeAll(edited, nil), 0o666))
}

// same-results RUN RUN compares outcomes, assertions and fuel.
func sameResults(ts *testscript.TestScript, _ bool, runs []string) {
	var results [2][]result
	for i, run := range runs {
		ts.Check(ts.Exec("wasmeval", "show", run, "--json"))
		var err error
		results[i], err = decodeLines[result](ts.ReadFile("stdout"))
		ts.Check(err)
	}
	if len(results[0]) == 0 || !reflect.DeepEqual(results[0], results[1]) {
		ts.Fatalf("the results differ")
	}
}
