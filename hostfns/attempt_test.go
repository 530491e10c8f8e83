package hostfns_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasmeval/wasmeval/hostfns"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/judge"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

func expect(t *testing.T, attempt *record.Attempt, want string) {
	t.Helper()
	if got := summary(attempt); got != want {
		t.Errorf("got %q, want %q (error: %v)", got, want, attempt.Error)
	}
}

// sleeper takes as long as its input says, by the test's virtual clock.
func sleeper(ctx context.Context, input transcript.Input) (transcript.Turn, error) {
	delay, _ := time.ParseDuration(input.Text)
	select {
	case <-time.After(delay):
		return puppet(ctx, input)
	case <-ctx.Done():
		return transcript.Turn{}, ctx.Err()
	}
}

func TestSessionsOverlapAndCompleteInStartOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, began := standardConfig(), time.Now()
		config.Agent, config.Limits = agentFunc(sleeper), limits.Limits{limits.Timeout: 4000}
		attempt := play(t, config, start(0, "3s"), start(1, "1s"), start(2, "2s"),
			`wait {} => "message":"3s","pending":0`, `wait {"pending":2} => "2s"`, `wait {} => "1s"`,
			assert("maxDuration", `,"session":1,"limit":1000`), assert("maxDuration", `,"limit":2999`))
		expect(t, attempt, "failed maxDuration(1000)=1 maxDuration(2999)=0!")
		if took := time.Since(began); took != 3*time.Second {
			t.Errorf("took %v", took)
		}
	})
}

func TestOnlyWaitingCountsTowardsTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := standardConfig()
		config.Agent, config.Limits = agentFunc(sleeper), limits.Limits{limits.Timeout: 5000}
		config.OnLog = func(string) { time.Sleep(time.Hour) }
		expect(t, play(t, config, send("2s"), start(0, "2s"), `log {"text":"busy"}`, "wait {}"), "passed succeeded=1")
		expect(t, play(t, config, send("2s"), send("2s"), send("2s")), "errored/timeout")
	})
}

func TestJudgesOverlap(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(3)
	config := standardConfig()
	config.Judge = judgeFunc(func(ctx context.Context, r judge.Request) (judge.Verdict, error) {
		arrived.Done()
		arrived.Wait()
		return literalJudge(ctx, r)
	}).named
	attempt := play(t, config, send("a"), closedQA("a", `,"turn":0`), closedQA("b", ""), closedQA("a", ""))
	expect(t, attempt, "passed judge:autoevals:closedQA=1~ judge:autoevals:closedQA=0~ judge:autoevals:closedQA=1~")
}

func TestAMissingJudgeIsAnError(t *testing.T) {
	config := standardConfig()
	config.Judge = nil
	expect(t, play(t, config, send("a"), closedQA("a", "")), "errored/judge")
}

func TestTheAgentGetsFilesSchemasAndResponses(t *testing.T) {
	attempt := play(t, standardConfig(), `send {"op":"send","wait":true,"files":["cat.PNG"],"schema":{ "type": "object" }}`,
		turn(waiting, asked("a"), asked("b")), `send {"op":"respond","wait":true,"answers":["no","why?"]}`)
	for i, want := range map[int]string{
		0: `{"text":"","files":[{"filename":"cat.PNG","mimeType":"image/png","dataBase64":"cG5n"}],"schema":{"type":"object"}}`,
		2: `{"text":"no\nwhy?","responses":[{"requestId":"a","optionId":"no"},{"requestId":"b","text":"why?"}]}`,
	} {
		if got := encode(t, attempt.Evidence.Effects[i].Input); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAFatalErrorStaysFatal(t *testing.T) {
	config := standardConfig()
	config.Agent = agentFunc(func(context.Context, transcript.Input) (transcript.Turn, error) {
		return transcript.Turn{}, &fault.Error{Code: fault.Agent, Message: "bad key \xff", Fatal: true}
	})
	attempt := play(t, config, send("a"), `check {"op":"error","message":"bad key","stack":"at test"}`)
	if !attempt.Error.Fatal || attempt.Error.Code != fault.Agent || attempt.Error.Stack != "at test" {
		t.Errorf("got %+v", attempt.Error)
	}
}

func TestCancellationEndsTheCall(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	config := standardConfig()
	config.OnLog = func(string) { cancel() }
	_, replies := execute(ctx, config, steps(start(0, "hang"), start(1, "hang"), `log {"text":"now"}`, "wait {}"))
	if len(replies) != 2 {
		t.Errorf("got the replies %q", replies)
	}
}

func TestAnyFuelLimitReplays(t *testing.T) {
	script := steps(send("hi"), start(1, "hang"), start(0, "there"), `wait {"pending":1}`, closedQA("hi", ""),
		assert("messageIncludes", `,"pattern":{"$regex":"h."}`), checkValue("false", isTrue, `,"require":true`))
	config := standardConfig()
	needed := play(t, config, script...).Fuel
	for fuel := uint64(1); fuel < needed; fuel += 199 {
		config.Limits = limits.Limits{limits.Fuel: fuel}
		if attempt := play(t, config, script...); attempt.Error == nil || attempt.Error.Code != fault.Fuel {
			t.Fatalf("with %d of %d fuel: %s", fuel, needed, summary(attempt))
		}
	}
}

func TestALogFloodIsCutShort(t *testing.T) {
	var lines []string
	config := standardConfig()
	config.Limits, config.OnLog = limits.Limits{limits.LogBytes: 10}, func(line string) { lines = append(lines, line) }
	attempt, _ := execute(t.Context(), config, steps(`log {"text":"one"}`, `log {"text":"two"}`, `log {"text":"three"}`, `log {"text":"four"}`))
	if log := attempt.Evidence.Log; !strings.HasPrefix(log, "one\ntwo\nth\n[the rest is dropped") || !slices.Equal(lines, []string{"one", "two", "th"}) {
		t.Errorf("got %q and %q", log, lines)
	}
}

func TestReplayNamesWhatWasNotRecorded(t *testing.T) {
	config := standardConfig()
	stored := play(t, config, send("a"), closedQA("a", ""))
	for name, damage := range map[string]func(effects []record.Effect) []record.Effect{
		"lost effects":     func([]record.Effect) []record.Effect { return nil },
		"another input":    func(e []record.Effect) []record.Effect { e[0].Input.Text = "b"; return e },
		"no input":         func(e []record.Effect) []record.Effect { e[0].Input = nil; return e },
		"no turn":          func(e []record.Effect) []record.Effect { e[0].Turn = nil; return e },
		"an invalid turn":  func(e []record.Effect) []record.Effect { e[0].Turn.Events[0].Type = "input.requested"; return e },
		"a missing score":  func(e []record.Effect) []record.Effect { e[1].Reply = []byte("{}"); return e },
		"another question": func(e []record.Effect) []record.Effect { e[1].Request = []byte("{}"); return e },
	} {
		t.Run(name, func(t *testing.T) {
			config.Recorded = journaled(t, stored)
			config.Recorded.Evidence.Effects = damage(config.Recorded.Evidence.Effects)
			attempt, _ := execute(t.Context(), config, steps(send("a"), closedQA("a", "")))
			expect(t, attempt, "errored/diverged")
		})
	}
}

func TestRescore(t *testing.T) {
	stored := journaled(t, play(t, standardConfig(), send("a"), start(1, "b"), "wait {}", closedQA("a", `,"turn":0`)))
	rescore := func(withJudge bool, script ...string) *record.Attempt {
		config := standardConfig()
		if config.Agent, config.Recorded, config.Rescore = nil, stored, true; !withJudge {
			config.Judge = nil
		}
		return play(t, config, script...)
	}
	t.Run("sends are matched by session, in any order", func(t *testing.T) {
		expect(t, rescore(false, start(1, "b"), `wait {} => "b"`, send("a"), assert("messageIncludes", `,"pattern":"z"`)), "failed messageIncludes=0!")
	})
	t.Run("a changed prompt is never answered", func(t *testing.T) { expect(t, rescore(true, send("b")), "errored/diverged") })
	t.Run("an added send is never answered", func(t *testing.T) { expect(t, rescore(true, send("a"), send("a")), "errored/diverged") })
	t.Run("an added file is a changed prompt", func(t *testing.T) {
		expect(t, rescore(true, `send {"op":"send","wait":true,"text":"a","files":["cat.PNG"]}`), "errored/diverged")
	})
	t.Run("an equal question needs no judge", func(t *testing.T) {
		expect(t, rescore(false, send("a"), closedQA("a", `,"turn":0`)), "passed judge:autoevals:closedQA=1~")
	})
	t.Run("a new question goes to the judge", func(t *testing.T) {
		expect(t, rescore(true, send("a"), closedQA("z", `,"turn":0`)), "passed judge:autoevals:closedQA=0~")
		expect(t, rescore(false, send("a"), closedQA("z", `,"turn":0`)), "errored/diverged")
	})
}

func TestInitServesOnlyAssetsAndTheLog(t *testing.T) {
	config := standardConfig()
	config.Tank, config.Locate = limits.NewTank(nil), strings.ToUpper
	host := hostfns.NewInit(t.Context(), config)
	call := func(step string) {
		function, request, wanted := splitStep(step)
		if reply, err := host.Call(function, []byte(request)); err != nil || !strings.Contains(string(reply), wanted) {
			t.Errorf("%s: got %s, %v", step, reply, err)
		}
	}
	call(`asset {"op":"count","path":"data/sums.csv"} => 3`)
	call(`log {"text":"hello"}`)
	if host.Err() != nil || host.Log() != "hello\n" {
		t.Errorf("got %v and %q", host.Err(), host.Log())
	}
	call(send("a") + " => only while an eval runs")
	call(`check {"op":"error","message":"thrown","stack":"at top"}`)
	if err, _ := errors.AsType[*fault.Error](host.Err()); err == nil || !strings.HasPrefix(err.Message, "send") || err.Stack != "AT TOP" {
		t.Errorf("got %+v", err)
	}
}

func TestSkippingJudgesIsReported(t *testing.T) {
	config := standardConfig()
	config.Judge, config.SkipJudges = nil, true
	skipped := play(t, config, closedQA("a", ""), grade("gate", ""), send("a"), own("1"))
	if expect(t, skipped, "skipped"); !strings.Contains(skipped.SkipReason, "judge") {
		t.Errorf("the reason is %q", skipped.SkipReason)
	}
	expect(t, play(t, config, closedQA("a", ""), own("0")), "failed own=0!")
}
