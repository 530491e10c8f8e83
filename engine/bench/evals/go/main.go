// The benchmark's workload in Go.
package main

import "github.com/wasmeval/wasmeval/guest-sdk/go/eval"

type row struct{ Prompt, Answer string }

func main() {
	eval.Rows("case", "cases.jsonl", func(t *eval.T, row row) {
		message := t.Send(row.Prompt).Message
		t.Check(message, eval.Includes(row.Answer))
		t.Check(message, eval.Matches(`is \d+\.`))
		t.Check(message, eval.Excludes("sorry"))
	})
}
