// Package eval is for writing wasmeval evals in Go.
//
//	func main() {
//		eval.Add("greet", func(t *eval.T) {
//			turn := t.Send("Say hello")
//			t.Check(turn.Message, eval.Includes("hello"))
//		})
//	}
//
// `wasmeval run` builds the program, runs main once to learn its evals, and
// starts every attempt from a copy of the state that main left.
//
// A call that cannot be measured, such as a Send that the agent never answers,
// ends the attempt as errored, so few methods return an error. Like
// testing.T.FailNow, ending an attempt stops the calling goroutine and runs its
// deferred calls.
package eval
