package hostfns_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns"
	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/dataset"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/judge"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// agentFunc is an agent with no state.
type agentFunc func(context.Context, transcript.Input) (transcript.Turn, error)

func (f agentFunc) NewSession(agent.SessionOptions) agent.Session { return sessionFunc(f) }
func (agentFunc) Close() error                                    { return nil }

type sessionFunc agentFunc

func (f sessionFunc) Send(ctx context.Context, input transcript.Input) (transcript.Turn, error) {
	return f(ctx, input)
}
func (sessionFunc) Close() {}

// puppet replies with the turn that it is sent as JSON, and echoes any other text.
func puppet(ctx context.Context, input transcript.Input) (transcript.Turn, error) {
	turn := transcript.Turn{Status: transcript.Completed, ToolObservability: true}
	switch {
	case input.Text == "hang":
		<-ctx.Done()
		return turn, ctx.Err()
	case input.Text == "overspend":
		return turn, fault.New(fault.Budget, "the budget is spent")
	case input.Text == "mojibake":
		input.Text = "caf\xe9 \xff"
	case strings.HasPrefix(input.Text, "{"):
		err := wire.Unmarshal([]byte(input.Text), &turn)
		return turn, err
	}
	turn.Events = []transcript.Event{{Type: transcript.Message, Role: transcript.Assistant, Text: input.Text}}
	return turn, nil
}

type judgeFunc func(context.Context, judge.Request) (judge.Verdict, error)

func (f judgeFunc) Grade(ctx context.Context, request judge.Request) (judge.Verdict, error) {
	return f(ctx, request)
}

func (f judgeFunc) named(string) (judge.Judge, error) { return f, nil }

// literalJudge passes material that holds the reference, and gives what it saw as its reasons.
func literalJudge(ctx context.Context, r judge.Request) (judge.Verdict, error) {
	verdict := judge.Verdict{Reasons: r.Input + " → " + r.Material, Usage: &transcript.Usage{InputTokens: 7}}
	switch {
	case r.Reference == "hang":
		<-ctx.Done()
		return judge.Verdict{}, ctx.Err()
	case r.Reference == "garble":
		return verdict, fault.New(fault.Judge, "no verdict")
	case r.Reference == "exaggerate":
		verdict.Score = 5
	case strings.Contains(r.Material, r.Reference):
		verdict.Score = 1
	}
	return verdict, nil
}

type files map[string]string

func (f files) Paths() []string { return slices.Sorted(maps.Keys(f)) }

func (f files) Size(path string) (int64, bool) {
	text, found := f[path]
	return int64(len(text)), found
}

func (f files) Open(path string) (dataset.File, error) {
	return dataset.File{Data: []byte(f[path])}, nil
}

func standardConfig() hostfns.Config {
	return hostfns.Config{
		Agent: agentFunc(puppet),
		Judge: judgeFunc(literalJudge).named,
		Assets: dataset.NewLibrary(files{
			"data/sums.csv": "\ufeffa;b\r\n1;2\r\n3;4\r\n5;6\r\n", "data/deep/x.json": `{"k": 1}`, "data/bad.jsonl": "{}\n{oops\n", "cat.PNG": "png",
		}),
	}
}

// A step is "function request", optionally followed by " => " and text that the reply must hold.
func splitStep(step string) (function, request, wanted string) {
	call, wanted, _ := strings.Cut(step, " => ")
	function, request, _ = strings.Cut(call, " ")
	return function, request, wanted
}

// execute makes the calls as a guest would, and returns the record and the replies.
func execute(ctx context.Context, config hostfns.Config, steps []string) (*record.Attempt, []string) {
	config.Tank = limits.NewTank(config.Limits)
	attempt := hostfns.NewAttempt(ctx, config)
	var replies []string
	for _, step := range steps {
		function, request, _ := splitStep(step)
		reply, err := attempt.Call(function, []byte(request))
		if err != nil {
			return attempt.Finish(err), replies
		}
		replies = append(replies, string(reply))
	}
	return attempt.Finish(nil), replies
}

// play executes the steps live, and requires a replay from the journal to come out the same.
func play(t *testing.T, config hostfns.Config, steps ...string) *record.Attempt {
	t.Helper()
	live, replies := execute(t.Context(), config, steps)
	for i, step := range steps {
		if _, _, wanted := splitStep(step); wanted != "" && (i >= len(replies) || !strings.Contains(replies[i], wanted)) {
			t.Errorf("%.200s\nthe replies were %.1000q; the error was %v", step, replies, live.Error)
		}
	}
	config.Agent, config.Judge, config.Sandbox = nil, nil, nil
	config.Recorded, config.Rescore = journaled(t, live), false
	replayed, repliesAgain := execute(t.Context(), config, steps)
	if !slices.Equal(replies, repliesAgain) || encode(t, live) != encode(t, replayed) {
		t.Errorf("the replay differs:\n%.2000s\n%.2000s", encode(t, live), encode(t, replayed))
	}
	return live
}

func encode(t testing.TB, value any) string {
	t.Helper()
	encoded, err := wire.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

func journaled(t *testing.T, attempt *record.Attempt) *record.Attempt {
	t.Helper()
	var read record.Attempt
	if err := wire.Unmarshal([]byte(encode(t, attempt)), &read); err != nil {
		t.Fatal(err)
	}
	return &read
}

// summary is an attempt on one line: its outcome, any error code, and each assertion.
func summary(attempt *record.Attempt) string {
	line := string(attempt.Outcome)
	if attempt.Error != nil {
		line += "/" + string(attempt.Error.Code)
	}
	for _, a := range attempt.Assertions {
		line += fmt.Sprintf(" %s=%.2g", a.Name, a.Score)
		if a.Severity == record.Soft {
			line += "~"
		}
		if !a.Passed {
			line += "!"
		}
	}
	return line
}

type scenario struct {
	name  string
	steps []string
	// want is the summary. In it, ~ marks a soft assertion and ! one that was missed.
	want string
	// shows is text that the result's JSON must hold.
	shows  string
	strict bool
	limits limits.Limits
}

func (s scenario) run(t *testing.T) {
	config := standardConfig()
	config.Strict, config.Limits = s.strict, s.limits
	attempt := play(t, config, s.steps...)
	result := encode(t, attempt.Result)
	if got := summary(attempt); got != s.want || !strings.Contains(result, s.shows) {
		t.Errorf("got  %s\nwant %s %s\n%.2000s", got, s.want, s.shows, result)
	}
}

func runAll(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, s.run)
	}
}

func steps(each ...string) []string { return each }

func quoted(text string) string {
	encoded, _ := wire.Marshal(text)
	return string(encoded)
}

func send(text string) string { return `send {"op":"send","wait":true,"text":` + quoted(text) + `}` }

// start sends without waiting.
func start(session int, text string) string {
	return fmt.Sprintf(`send {"op":"send","session":%d,"text":%s}`, session, quoted(text))
}

// turn has the agent reply with these events; more holds any other keys of the turn.
func turn(more string, events ...string) string {
	return send(`{"events":[` + strings.Join(events, ",") + `]` + more + `}`)
}

func said(text string) string {
	return `{"type":"message","role":"assistant","text":` + quoted(text) + `}`
}

func called(id, name, input string) string {
	return fmt.Sprintf(`{"type":"action.called","callId":%q,"name":%q,"input":%s}`, id, name, input)
}

func result(id, status string) string {
	return fmt.Sprintf(`{"type":"action.result","callId":%q,"status":%q}`, id, status)
}

func asked(id string) string {
	return fmt.Sprintf(`{"type":"input.requested","request":{"id":%q,"prompt":"May I %[1]s?","input":{"n":1},"options":[{"id":"yes"},{"id":"no"}]}}`, id)
}

func assert(assertion, more string) string {
	return `check {"op":"scope","assertion":"` + assertion + `"` + more + `}`
}

func checkValue(value, matcher, more string) string {
	return `check {"op":"value","value":` + value + `,"matcher":` + matcher + more + `}`
}

func grade(how, more string) string {
	return `check {"op":"grade","id":0,"set":"` + how + `"` + more + `}`
}

func own(score string) string {
	return checkValue("null", `{"kind":"own","name":"own","score":`+score+`}`, "")
}

func closedQA(reference, more string) string {
	return `judge {"method":"closedQA","reference":"` + reference + `"` + more + `}`
}
