package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

const (
	evalsSource = `import { defineEval } from "wasmeval";
import { isTrue } from "wasmeval/expect";
export default Array.from({ length: 10 }, (_, row) => defineEval({ async test(t) {
  await t.send("row " + row);
  t.check(Math.random() < 0.6, isTrue());
} }));`
	// Each reply uses 1,000 tokens, and so costs a cent.
	workerConfig = `agents: {slow: {spec: "openai:slow"}}
prices: {slow: {inputPerMTok: 10, outputPerMTok: 10}}`
)

// farm is a task queue, a store, a model and a submitter's folder.
type farm struct {
	t     testing.TB
	dir   string
	env   []string
	flags []string

	model   *httptest.Server
	mu      sync.Mutex
	latency time.Duration
	// calls counts requests by key, and so by worker. The model never answers the key stuck.
	calls map[string]int
	stuck string
}

func newFarm(t testing.TB, temporal string, latency time.Duration) *farm {
	f := &farm{t: t, dir: t.TempDir(), latency: latency, calls: map[string]int{}}
	f.flags = []string{"--address", temporal, "--queue", f.dir}
	f.env = []string{"WASMEVAL_CACHE=" + testenv.Cache(t), "WASMEVAL_HOME=" + t.TempDir(), "HOME=" + t.TempDir(), "WASMEVAL_STORE=" + filepath.Join(f.dir, "store")}
	f.model = httptest.NewServer(f)
	t.Cleanup(f.model.Close)
	f.write("rows.eval.ts", evalsSource)
	f.write("worker.yaml", workerConfig)
	f.expect(0, "", f.local("build", "rows.eval.ts", "-o", "pack.wasm"))
	return f
}

func (f *farm) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	_ = json.NewDecoder(r.Body).Decode(new(any))
	f.mu.Lock()
	f.calls[key]++
	latency := f.latency
	if key == f.stuck {
		latency = time.Hour
	}
	f.mu.Unlock()
	select {
	case <-time.After(latency):
	case <-r.Context().Done():
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, `{"choices":[{"message":{"content":"ok"},"finish_reason":"stop"}],"usage":{"prompt_tokens":600,"completion_tokens":400}}`)
}

func (f *farm) called(keyPrefix string) (calls int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for key, count := range f.calls {
		if strings.HasPrefix(key, keyPrefix) {
			calls += count
		}
	}
	return calls
}

func (f *farm) write(name, text string) {
	if err := os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o666); err != nil {
		f.t.Fatal(err)
	}
}

func (f *farm) program(name string, args ...string) *exec.Cmd {
	command := exec.Command(testenv.Command(f.t, name), args...)
	command.Dir, command.Env = f.dir, f.env[:len(f.env):len(f.env)]
	return command
}

func (f *farm) local(args ...string) *exec.Cmd { return f.program("wasmeval", args...) }

func (f *farm) submit(args ...string) *exec.Cmd {
	return f.program("wasmeval-cluster", append(append([]string{"run", "pack.wasm"}, f.flags...), args...)...)
}

func keyOf(worker int) string { return "CANARY-key-" + strconv.Itoa(worker) }

// worker is the only one with a key, or with a config that names the agent.
func (f *farm) worker(number int, args ...string) *exec.Cmd {
	command := f.program("wasmeval-cluster", append(append([]string{"worker", "--config", "worker.yaml", "--concurrency", "4"}, f.flags...), args...)...)
	command.Env = append(command.Env, "OPENAI_BASE_URL="+f.model.URL, "OPENAI_API_KEY="+keyOf(number))
	return command
}

func (f *farm) startWorkers(count int, args ...string) (kill []func()) {
	for number := range count {
		kill = append(kill, testenv.Start(f.t, f.worker(number, args...)))
	}
	return kill
}

func (f *farm) expect(code int, text string, command *exec.Cmd) {
	f.t.Helper()
	printed, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != code || !bytes.Contains(printed, []byte(text)) {
		f.t.Fatalf("%s: want exit code %d and %q, got %v:\n%s", command, code, text, command.ProcessState, printed[max(len(printed)-2000, 0):])
	}
}

// journal has the verdict of each line of a run's journal, and fails the test if an attempt has two.
func (f *farm) journal(dir string) map[int]string {
	f.t.Helper()
	verdicts := map[int]string{}
	run, err := store.Open(filepath.Join(f.dir, dir))
	if err != nil {
		return verdicts
	}
	if _, err := run.Scan(0, func(_ store.Position, result *record.Result) error {
		if verdicts[result.Seq] != "" {
			f.t.Fatalf("attempt %d of %s is in the journal twice", result.Attempt, result.ID)
		}
		verdicts[result.Seq] = fmt.Sprint(result.Outcome, result.Fuel)
		return nil
	}); err != nil {
		f.t.Fatal(err)
	}
	return verdicts
}
