package main

import (
	"time"

	"github.com/wasmeval/wasmeval/guest-sdk/go/eval"
)

func defineSandbox() {
	eval.Add("sandbox/commands", func(t *eval.T) {
		box := t.Sandbox()
		t.Check(box.Run("cat", "seed.txt").Stdout, eval.Equals("seeded\n"))
		t.Check(box.With(eval.CommandOptions{Env: map[string]string{"A": "b"}, Dir: "/tmp"}).Shell("echo $A $PWD").Stdout, eval.Equals("b /tmp\n"))
		failed := box.Shell("echo no >&2; exit 3")
		t.Check([]any{failed.Stderr, failed.ExitCode, box.Workdir()}, eval.Equals([]any{"no\n", 3, "/workspace"}))
		t.Check(box.With(eval.CommandOptions{Timeout: 50 * time.Millisecond}).Run("sleep", "60").TimedOut, eval.IsTrue("stopped"))
		t.Check(box.Run("true"), eval.CommandSucceeded())
	})

	eval.Add("sandbox/files", func(t *eval.T) {
		box := t.Sandbox()
		box.WriteFiles("src", map[string]string{"a.ts": "one"})
		box.Upload("b.bin", []byte{0, 255})
		box.UploadDir("fixture", "copy", "skipped")
		text, _ := box.ReadFile("src/a.ts")
		data, _ := box.Download("b.bin")
		_, err := box.ReadFile("missing")
		t.Check([]any{text, data[1], err != nil}, eval.Equals([]any{"one", 255, true}))
		t.Check([]bool{box.FileExists("copy/kept.txt"), box.FileExists("copy/skipped/gone.txt")}, eval.Equals([]bool{true, false}))
		t.Check(box.SourceFiles(eval.SourceFilter{Extensions: []string{"ts"}})[0], eval.Equals(eval.Object{"path": "src/a.ts", "content": "one"}))
	})

	eval.Add("sandbox/changes", func(t *eval.T) {
		box := t.Sandbox()
		greets := eval.Satisfies("greets", func(text string) bool { return text == "hello" })
		t.Require(box.File("old.txt"), eval.Equals("old"))
		t.Check(box.File("new.txt"), eval.Includes("hello"))
		t.Check(box.File("new.txt"), greets)
		t.Check(box.File("old.txt"), eval.Excludes("hello"))
		t.Send("tools")
		box.Shell("printf hello > new.txt; rm old.txt")
		t.Check(box.Diff().Changed["new.txt"], eval.Equals("hello"))
		box.FileChanged("new.txt")
		box.FileChanged("seed.txt")
		box.FileDeleted("old.txt")
		box.FileDeleted("seed.txt")
		box.NotInDiff("secret")
		box.NotInDiff("hel+o")
		box.NoFailedShellCommands()
		t.Judge().OnFile(box.File("new.txt")).ClosedQA("Greets")
	}, eval.Setup(func(t *eval.T) {
		t.Sandbox().WriteFile("old.txt", "old")
		t.Cleanup(func() { t.Log(t.Sandbox().Shell("rm new.txt && echo cleaned").Stdout) })
	}))

	eval.Add("sandbox/quiet", func(t *eval.T) {
		t.Send("hello")
		t.Sandbox().NoFailedShellCommands()
	})
}
