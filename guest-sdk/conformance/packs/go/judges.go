package main

import "github.com/wasmeval/wasmeval/guest-sdk/go/eval"

func defineJudges() {
	eval.Add("judges/methods", func(t *eval.T) {
		first, second := t.Send("hello"), t.Send("goodbye")
		first.Judge().ClosedQA("Greets").Gate()
		second.Judge().ClosedQA("Greets").Gate()
		t.Judge().ClosedQA("Greets")
		first.Judge().On("").ClosedQA("Greets")
		first.Judge().Factuality("hello there").AtLeast(0.5)
		first.Judge().Summarizes("hello, at length")
		first.Judge().Rubric(eval.Criterion{Text: "Greets", Weight: 3}, eval.Criterion{Text: "Rhymes"})
		first.Judge().Named("harsh").ClosedQA("Greets")
	})

	eval.Add("judges/garbled", func(t *eval.T) { t.Send("garble").Judge().ClosedQA("Greets") })

	eval.Add("judges/unknown", func(t *eval.T) { t.Send("hello").Judge().Named("stranger").ClosedQA("Greets") })
}
