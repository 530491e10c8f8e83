// This pack is the Go side of ../../scenarios.yaml.
package main

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/wasmeval/wasmeval/guest-sdk/go/eval"
)

type person struct {
	Name string `json:"name"`
	Age  int    `json:"age"`
}

const personSchema = eval.JSON(`{"type": "object", "required": ["name", "age"]}`)

func main() {
	defineMatchers()
	defineScopes()
	defineConversations()
	defineEndings()
	defineData()
	defineJudges()
	defineSandbox()
	defineLimits()
	defineOnlyGo()
}

func half() eval.Matcher {
	return eval.Custom("half", func(string) eval.Score { return eval.Score{Value: 0.5, Detail: "halfway"} })
}

func defineMatchers() {
	eval.Add("core/matchers", func(t *eval.T) {
		both := func(good, bad any, matcher eval.Matcher) {
			t.Check(good, matcher)
			t.Check(bad, matcher)
		}
		both("a cat", "a dog", eval.Includes("cat"))
		both("a CAT", "a dog", eval.Includes(regexp.MustCompile("(?i)cat")))
		both("a dog", "a cat", eval.Excludes("cat"))
		both("f() // eval", "eval()", eval.Excludes("eval").StripComments())
		both(person{"Ada", 36}, person{"Ada", 37}, eval.Equals(eval.Object{"age": 36.0, "name": "Ada"}))
		both("2024", "soon", eval.Matches(`^\d+$`))
		both(person{"Ada", 36}, eval.Object{"name": "Ada"}, eval.JSONSchema(personSchema))
		both("kitty", "kxxxx", eval.Similarity("kitts"))
		both(3.1, 4, eval.CloseTo(3, 0.5))
		both(0, nil, eval.IsDefined())
		both(true, 1, eval.IsTrue("on"))
		both(false, 0, eval.IsFalse("off"))
		both(eval.CommandResult{}, eval.CommandResult{ExitCode: 1}, eval.CommandSucceeded())
		both(4, 5, eval.Satisfies("even", func(n int) bool { return n%2 == 0 }))
		both("a dog", "a cat", eval.Not(eval.Includes("cat")))
		both("ab", "abc", eval.All(eval.Includes("a"), eval.Satisfies("short", func(text string) bool { return len(text) < 3 })))
		both("b", "c", eval.Any(eval.Includes("a"), eval.Includes("b")))
	})

	eval.Add("core/values", func(t *eval.T) {
		t.Check(math.NaN(), eval.Equals(math.NaN()))
		t.Check(math.NaN(), eval.Equals(nil))
		t.Check(math.Inf(1), eval.Equals(math.Inf(-1)))
		t.Check(eval.Object{"$file": "a"}, eval.Equals(eval.JSON(`{"$file": "a"}`)))
		t.Check(eval.Object{"$number": "NaN"}, eval.Equals(math.NaN()))
		const awkward = "\"é\\\n\t\x01 😀"
		t.Check(t.Send(awkward).Message, eval.Equals(awkward))
		t.Check(t.Reply(), eval.Includes("é\\\n"))
	})

	eval.Add("core/grades", func(t *eval.T) {
		t.Check("", half())
		t.Check("", half()).Gate()
		t.Check("", half()).Soft()
		t.Check("", half()).AtLeast(0.75)
		t.Check("", half()).Gate().AtLeast(0.25)
		t.Check("", half().Gate())
		t.Check("", half().Soft())
		t.Check("", half().AtLeast(0.75))
		t.Check("", half().Gate().AtLeast(0.25))
		t.Check("kitty", eval.Similarity("kitts").Gate())
		t.Check("kitty", eval.Not(eval.Similarity("kitts").AtLeast(0.9)))
	})

	eval.Add("core/groups", func(t *eval.T) {
		turn := t.Send("hello")
		t.Group("outer", func() {
			turn.Succeeded() // located
			t.Group("inner", func() {
				t.Check(1, eval.Equals(1)) // located
			})
			t.UsedNoTools() // located
		})
		t.Require(1, eval.Equals(1)) // located
	})
}

func defineScopes() {
	eval.Add("core/scopes", func(t *eval.T) {
		plain, busy := t.Send("hello"), t.Send("tools")
		for _, turn := range []*eval.Turn{busy, plain} {
			turn.MessageIncludes("done")
			turn.MessageIncludes(eval.Regex("^All"))
			turn.CalledTool("file_read")
			turn.CalledSubagent("researcher")
			turn.LoadedSkill("pdf")
			turn.ToolOrder("Read", "shell")
			turn.Event("thinking")
			turn.EventOrder("thinking", "message")
			turn.EventsSatisfy("thinks", func(events []eval.Event) bool { return events[0].Type == "thinking" })
		}
		for _, turn := range []*eval.Turn{plain, busy} {
			turn.NotCalledTool("shell")
			turn.UsedNoTools()
			turn.MaxToolCalls(2)
			turn.NoFailedActions()
			turn.NotEvent("thinking")
			turn.MaxTokens(149)
			turn.MaxCost(0.001)
		}
		t.MaxDuration(time.Hour)
		t.MaxDuration(time.Nanosecond)
	})

	eval.Add("core/calls", func(t *eval.T) {
		t.CalledTool("Read", eval.WithInput(eval.Object{"path": "a.txt", "tags": []string{"x"}}), eval.Times(1))
		t.CalledTool("Read", eval.Times(2))
		t.CalledTool("Read", eval.WithInput(eval.Object{"path": eval.Regex(`\.txt$`)}))
		t.CalledTool("Read", eval.WithInput(eval.Object{"lines": eval.Where("many", func(n int) bool { return n > 5 })}))
		t.CalledTool("Read", eval.WithInput(eval.Object{"lines": eval.Where("few", func(n int) bool { return n < 5 })}))
		t.CalledTool("shell", eval.WithStatus(eval.Failed))
		t.NotCalledTool("shell", eval.WithStatus(eval.Completed))
		t.CalledSubagent("researcher", eval.WithRemoteURL(eval.Regex("agents")))
		t.CalledSubagent("researcher", eval.WithRemoteURL("agents"))
		t.Event("action.called", eval.Times(3))
		t.Event("action.called", eval.Times(0))
		t.Send("tools")
	})

	eval.Add("core/reading", func(t *eval.T) {
		turn := t.Send("tools")
		call := turn.ToolCalls()[0]
		t.Check([]any{call.Name, call.OriginalName, call.Input.Get("lines"), call.Output, call.Status},
			eval.Equals([]any{"file_read", "Read", 10, "text", "completed"}))
		t.Check([]any{len(turn.Events()), t.Events()[0].Role, turn.Status, t.Reply(), t.SessionID()},
			eval.Equals([]any{10, "user", "completed", "All done", "s-1"}))
		t.Send("hello")
		t.Check([]any{turn.Usage().InputTokens, t.Usage().InputTokens, t.Usage().CostUSD}, eval.Equals([]any{100, 101, 0.01}))
		t.Check([]any{t.Model, t.ReasoningEffort, t.Flag("tone")}, eval.Equals([]any{"m1", "low", "dry"}))
	})
}

func defineConversations() {
	eval.Add("core/statuses", func(t *eval.T) {
		t.Send("hello").Succeeded()
		t.Parked()
		t.NewSession().Send("fail").Succeeded()
		t.Send("approve").Succeeded()
		t.Parked()
	})

	eval.Add("core/human", func(t *eval.T) {
		t.Send("approve")
		t.Check(t.Respond("yes", "later").Message, eval.Equals("r1 chose yes; r2 said later"))
		t.Send("approve")
		pay := t.RequireInputRequest(eval.InputFilter{Action: "pay", OptionIDs: []string{"yes"}, Input: eval.Object{"amount": 5}})
		mail := t.RequireInputRequest(eval.InputFilter{Prompt: eval.Regex("^Mail")})
		t.Check([]any{pay.Prompt, pay.Options[1].ID}, eval.Equals([]any{"Pay?", "no"}))
		t.Check(t.RespondTo(mail.Say("yes"), pay.Choose("no")).Message, eval.Equals("r2 said yes; r1 chose no"))
		t.Send("approve")
		t.Check(t.RespondAll("no").Message, eval.Equals("r1 chose no; r2 chose no"))
	})

	eval.Add("core/ambiguous-request", func(t *eval.T) {
		t.Send("approve")
		t.RequireInputRequest(eval.InputFilter{}) // located
	})

	eval.Add("core/sessions", func(t *eval.T) {
		other := t.NewSession()
		// The agent answers neither until it has heard both.
		var group sync.WaitGroup
		for _, session := range []*eval.Session{t.Session, other} {
			group.Go(func() { session.Send("meet") })
		}
		group.Wait()
		other.Send("tools")
		t.Check(t.Reply(), eval.Equals("met"))
		t.UsedNoTools()
		other.CalledTool("shell")
	})

	eval.Add("core/files", func(t *eval.T) {
		t.Check(t.SendFile("data/note.txt", "look").Message, eval.Equals("note.txt: a note\n"))
	})

	eval.Add("core/output", func(t *eval.T) {
		turn := t.Send("extract", eval.WithSchema(personSchema))
		turn.OutputEquals(person{"Ada", 36})
		turn.OutputEquals(person{"Bob", 36})
		turn.OutputMatches(eval.Satisfies("matches(schema)", func(p person) bool { return p.Age == 36 }))
		t.Check(turn.Data(), eval.JSONSchema(personSchema))
		t.Check(t.Send("extract").Data(), eval.IsDefined())
	})
}

func defineEndings() {
	eval.Add("core/implicit", func(t *eval.T) { t.Send("fail") })

	eval.Add("core/require", func(t *eval.T) {
		t.Require("kitty", eval.Similarity("kitts"))
		t.Require("a dog", eval.Includes("cat"))
		t.Check(1, eval.Equals(1))
	})

	eval.Add("core/skip", func(t *eval.T) {
		t.Skip("not today")
		t.Check(1, eval.Equals(2))
	})

	eval.Add("core/skip-after-miss", func(t *eval.T) {
		t.Check(1, eval.Equals(2))
		t.Skip("not today")
	})

	eval.Add("core/expect-ok", func(t *eval.T) {
		t.Send("fail").ExpectOK() // located
	})

	eval.Add("core/agent-error", func(t *eval.T) { t.Send("refuse").Succeeded() })

	eval.Add("core/bad-score", func(t *eval.T) {
		t.Check("", eval.Custom("odd", func(string) eval.Score { return eval.Score{Value: math.NaN()} })).Soft()
	})

	eval.Add("core/crash", func(t *eval.T) {
		t.Send("tools").EventsSatisfy("any", func(events []eval.Event) bool { return len(events) > 0 }) // located
		t.Log("test")
		panic("boom") // located
	}, eval.Setup(func(t *eval.T) {
		t.Log("setup")
		t.Cleanup(func() { t.Log("cleanup") })
	}))
}

func defineData() {
	type sum struct {
		A, B, Sum int
		Note      *string
	}
	var seen []string
	tally := &eval.Reporter{
		OnStart:  func(ids, _ []string) { seen = slices.Clone(ids) },
		OnResult: func(r eval.Result) { seen = append(seen, r.Outcome+" "+r.Assertions[0].Name) },
		OnComplete: func(counts eval.Counts) {
			eval.WriteReport("tally.txt", strings.Join(seen, "\n"))
			eval.AppendReport("tally.txt", "\n"+strconv.Itoa(counts.Passed)+" passed")
		},
	}
	eval.Rows("rows", "data/sums.csv", func(t *eval.T, row sum) {
		t.Check(row.A+row.B, eval.Equals(row.Sum))
	}, eval.ReportTo(tally, eval.Report("junit", "rows.xml")))

	loaded := eval.Load[struct {
		Name  string
		Sizes []int
	}]("data/person.yaml")
	eval.Each("cases", loaded.Sizes, func(t *eval.T, size int) { t.Check(size, eval.Equals(1)) })

	eval.Add("options", func(t *eval.T) {
		note, _ := eval.ReadText("data/note.txt")
		_, err := eval.ReadFile("data/missing.txt")
		t.Check([]any{loaded.Name, note, err != nil}, eval.Equals([]any{"Ada", "a note\n", true}))
	}, eval.Description("options"), eval.Tags("a", "b"), eval.Metadata(eval.Object{"level": 2}), eval.Timeout(time.Minute))

	eval.Add("choices", func(*eval.T) {}, eval.UseAgent("fast"), eval.UseJudge("harsh"), eval.Needs("network"))
}
