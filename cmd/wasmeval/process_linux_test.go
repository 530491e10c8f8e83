package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

func TestAnInterruptExitsWith130(t *testing.T) {
	asked, over := make(chan struct{}), make(chan struct{})
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		close(asked)
		<-over
	}))
	defer silent.Close()
	defer close(over)
	d := newDesk(t)
	d.write("project/rows.eval.ts", manyRows)
	command := d.command("run", "project", "rows/0000", "--agent", silent.URL)
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		<-asked
		_ = command.Process.Signal(os.Interrupt)
	}()
	if err := command.Wait(); command.ProcessState.ExitCode() != 130 {
		t.Errorf("got %v", err)
	}
}

func TestLiveRepliesAreNotHeldInMemory(t *testing.T) {
	testenv.Live(t)
	const replyBytes, attempts = 150_000, 3000
	reply := []byte(`{"choices":[{"message":{"content":"77` + strings.Repeat("a", replyBytes) + `"}}],"usage":{"prompt_tokens":1,"completion_tokens":1}}`)
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(reply) }))
	defer model.Close()
	d := newDesk(t, "OPENAI_BASE_URL="+model.URL)
	d.write("project/rows.eval.ts", manyRows)
	// Compiling takes more memory than running does.
	d.run(0, "list", "project")
	command := d.command("run", "project", "--agent", "openai:a")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if peak := command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10; peak > replyBytes*attempts*2/3 {
		t.Errorf("%d bytes of replies took %d bytes of memory", replyBytes*attempts, peak)
	}
}
