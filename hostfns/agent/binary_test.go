package agent

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/modeltest"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// echoPack sends "row N" for 1,000 rows, and expects it back from all but every tenth.
const echoPack = `import { defineEval } from "wasmeval";
import { equals } from "wasmeval/expect";
export default Array.from({ length: 1000 }, (_, row) => defineEval({
  async test(t) { t.check((await t.send("row " + row)).message, equals(row % 10 ? "row " + row : "other")); },
}));`

const judgedPack = `import { defineEval } from "wasmeval";
export default ["good", "bad", "garbled"].map((text) => defineEval({
  async test(t) { (await t.send(text)).judge.rubric([{ criterion: "Is it good?" }]).gate(); },
}));`

type shownAttempt struct {
	ID      string       `json:"id"`
	Outcome string       `json:"outcome"`
	Error   *fault.Error `json:"error"`
}

// runBinary runs a pack against a model server, and checks that the key is nowhere in what comes out.
func runBinary(t *testing.T, source, baseURL string, args ...string) (attempts []shownAttempt, output string) {
	t.Helper()
	dir := t.TempDir()
	wasmeval := func(args ...string) []byte {
		command := exec.Command(testenv.Binary(t), args...)
		command.Dir = dir
		command.Env = variables("WASMEVAL_CACHE="+testenv.Cache(t), "WASMEVAL_HOME="+dir, "OPENAI_API_KEY="+canary, "OPENAI_BASE_URL="+baseURL).Environ
		printed, err := command.CombinedOutput()
		if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
			t.Fatal(err)
		}
		return printed
	}
	output = string(wasmeval(append([]string{"run", source, "--out", "run", "--junit", "junit.xml", "--verbose"}, args...)...))
	for line := range bytes.Lines(wasmeval("show", "run", "--json")) {
		var attempt shownAttempt
		if wire.Unmarshal(line, &attempt) == nil && attempt.Outcome != "unrun" {
			attempts = append(attempts, attempt)
		}
	}

	if strings.Contains(output, "CANARY") {
		t.Errorf("the key is in the output:\n%s", output)
	}
	decoder, _ := zstd.NewReader(nil)
	defer decoder.Close()
	if err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if err == nil && strings.HasSuffix(path, ".zst") {
			data, err = decoder.DecodeAll(data, nil)
		}
		if bytes.Contains(data, []byte("CANARY")) {
			t.Errorf("the key is in %s", path)
		}
		return err
	}); err != nil {
		t.Error(err)
	}
	return attempts, output
}

func TestBinaryWithAFlakyServer(t *testing.T) {
	t.Parallel()
	server := flaky(t, streamedEcho)
	config := filepath.Join(folder(t, "c.yaml", "agents: {flaky: {spec: 'openai:m', stream: true, stallTimeout: 500ms}}"), "c.yaml")
	attempts, output := runBinary(t, folder(t, "echo.eval.ts", echoPack), server.URL, "--config", config, "--agent", "flaky", "--retries", "2", "--concurrency", "128")
	if len(attempts) != 1000 {
		t.Fatalf("%d attempts:\n%s", len(attempts), output)
	}
	errored := 0
	for row, attempt := range attempts {
		want := "passed"
		if row%10 == 0 {
			want = "failed"
		}
		if attempt.Error != nil && attempt.Error.Code == fault.Agent {
			want, errored = "errored", errored+1
		}
		if attempt.ID != fmt.Sprintf("echo/%04d", row) || attempt.Outcome != want {
			t.Errorf("row %d: got %+v, %v, want %s", row, attempt, attempt.Error, want)
		}
	}
	// Three tries in a row fail for 2.7% of rows.
	if errored == 0 || errored > 100 {
		t.Errorf("%d attempts errored", errored)
	}
	tries := map[string]int{}
	for _, request := range server.Requests() {
		if tries[request.Body]++; tries[request.Body] > 3 {
			t.Errorf("sent more than three times: %s", request.Body)
		}
	}
}

func TestBinaryStopsAtABadKeyAndAtTheBudget(t *testing.T) {
	t.Parallel()
	pack := folder(t, "echo.eval.ts", echoPack)
	locked := modeltest.Serve(t, func(w http.ResponseWriter, _ int, request modeltest.Request) {
		http.Error(w, "unknown key "+request.Header.Get("Authorization"), http.StatusUnauthorized)
	})
	_, output := runBinary(t, pack, strings.Replace(locked.URL, "//", "//me:CANARY-password@", 1), "--agent", "openai:m")
	if expectIn(t, output, "check the key in OPENAI_API_KEY"); len(locked.Requests()) > 100 {
		t.Errorf("%d requests were sent with a bad key", len(locked.Requests()))
	}

	// Each request costs $0.000225 and 110 tokens.
	for _, limit := range [][]string{{"--budget", "0.0226"}, {"--max-tokens", "11050"}} {
		server := modeltest.Script(t, modeltest.Completion(canary))
		_, output := runBinary(t, pack, server.URL, append(limit, "--agent", "openai:gpt-5", "--concurrency", "64")...)
		if expectIn(t, output, "raise it with "+limit[0]); len(server.Requests()) != 100 {
			t.Errorf("%s: %d requests were sent, want 100", limit, len(server.Requests()))
		}
	}
}

func TestBinaryWithAJudge(t *testing.T) {
	t.Parallel()
	pack := folder(t, "judged.eval.ts", judgedPack)
	server := modeltest.Serve(t, func(w http.ResponseWriter, _ int, request modeltest.Request) {
		verdict := `{"reasons":"fine","choice":"Y"}`
		for text, met := range map[string]string{"good": "true", "bad": "false", "garbled": `"` + canary + `"`} {
			if strings.Contains(request.LastMessage(), "\n"+text+"\n") {
				verdict = `{"verdicts":[{"criterion":1,"reasons":"` + canary + `","met":` + met + `}]}`
			}
		}
		_, _ = io.WriteString(w, modeltest.Completion(verdict))
	})
	attempts, output := runBinary(t, pack, server.URL, "--agent", "echo", "--judge", "openai:m")
	if len(attempts) != 3 || attempts[0].Outcome != "passed" || attempts[1].Outcome != "failed" || attempts[2].Outcome != "errored" || attempts[2].Error.Code != fault.Judge {
		t.Errorf("got %+v:\n%s", attempts, output)
	}

	chatty := modeltest.Script(t, modeltest.Completion("Looks good to me."))
	if _, output := runBinary(t, pack, chatty.URL, "--agent", "openai:m", "--judge", "openai:m"); len(chatty.Requests()) != 1 {
		t.Errorf("%d requests were sent, though the judge does not work:\n%s", len(chatty.Requests()), output)
	}
}

func TestBinaryWithTheExampleAgents(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "node")
	attempts, output := runBinary(t, example(t, ""), "",
		"--agent", fmt.Sprintf("exec:%s %q", testenv.Need(t, "python3"), example(t, "exec_agent.py")),
		"--agent", listen(t, exec.Command(testenv.Need(t, "python3"), "-B", example(t, "http_agent.py"), "0"))+"/?token="+canary,
		"--agent", "node:"+example(t, "node_agent.mts"))
	if got := fmt.Sprint(attempts); got != "[{notes passed <nil>} {notes passed <nil>} {notes passed <nil>}]" {
		t.Errorf("got %s:\n%s", got, output)
	}
}
