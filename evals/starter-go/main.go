// These evals pass with `--agent echo`, which replies with the prompt.
package main

import "github.com/wasmeval/wasmeval/guest-sdk/go/eval"

type capital struct {
	Country string `json:"country"`
	City    string `json:"city"`
}

func main() {
	eval.Add("greeting", func(t *eval.T) {
		turn := t.Send("Reply with the word hello.")
		turn.Succeeded()
		turn.UsedNoTools()
		t.Check(turn.Message, eval.Matches(`(?i)\bhello\b`))
	}, eval.Description("Follows a simple instruction"), eval.Tags("smoke"))

	eval.Rows("capitals", "capitals.jsonl", func(t *eval.T, row capital) {
		turn := t.Send("Is " + row.City + " the capital of " + row.Country + "? Name the city in your answer.")
		turn.Succeeded()
		t.Check(turn.Message, eval.Includes(row.City))
		t.Check(turn.Message, eval.Satisfies("is brief", func(reply string) bool { return len(reply) < 200 })).Soft()
	})
}
