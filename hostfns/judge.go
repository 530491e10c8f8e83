package hostfns

import (
	"context"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/check"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/judge"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

type judgeRequest struct {
	recording
	turnReference
	Method    judge.Method      `json:"method"`
	Reference string            `json:"reference"`
	Criteria  []judge.Criterion `json:"criteria"`
	On        check.Value       `json:"on"`
	Judge     string            `json:"judge"`
}

// question is a judge effect's request.
type question struct {
	Judge string `json:"judge,omitempty"`
	judge.Request
}

func (r *judgeRequest) name() (string, error) {
	switch r.Method {
	case judge.Rubric:
		if len(r.Criteria) == 0 {
			return "", fault.New(fault.Guest, "a rubric needs criteria")
		}
		return "judge:rubric", nil
	case judge.ClosedQA, judge.Factuality, judge.Summarizes:
		if strings.TrimSpace(r.Reference) == "" {
			return "", fault.New(fault.Guest, "%s needs something to judge against, and was given no text", r.Method)
		}
		return "judge:autoevals:" + string(r.Method), nil
	}
	return "", check.Unknown("judge method", string(r.Method), string(judge.ClosedQA), string(judge.Factuality), string(judge.Summarizes), string(judge.Rubric))
}

func (a *Attempt) serveJudge(request []byte) ([]byte, error) {
	var r judgeRequest
	if err := a.decode(request, &r); err != nil {
		return nil, err
	}
	if a.failure != nil {
		return nil, a.failure
	}
	if a.judgeCalls++; a.judgeCalls > a.config.Limits.Get(limits.JudgeCalls) {
		return nil, a.config.Limits.Exceeded(limits.JudgeCalls)
	}
	name, err := r.name()
	if err == nil {
		err = r.On.Resolve()
	}
	if err != nil {
		return nil, a.located(err, r.Loc)
	}
	s := a.session(r.Session)
	scope, err := s.scope(r.Turn)
	if err != nil {
		return nil, err
	}
	recorded, err := a.record(name, check.Grade{Severity: record.Soft}, &r.recording)
	if err != nil {
		return nil, err
	}
	if a.config.SkipJudges {
		recorded.stage, a.judgeSkipped = droppedStage, true
		return a.numberReply("id", recorded.id), nil
	}
	// The input is the one that stands at the call, whatever is sent later.
	input, hasInput := lastSent(scope)
	if r.Turn == nil && s.unanswered != nil {
		input, hasInput = s.unanswered.Text, true
	}
	if _, isFile := r.On.File(); !isFile && (r.On.Defined() || r.Turn != nil) {
		return a.numberReply("id", recorded.id), a.askJudge(recorded, &r, input, scope)
	}
	return a.postpone(recorded, func() (*inquiry, error) {
		scope, _ := s.scope(r.Turn)
		if !hasInput {
			input, _ = lastSent(scope)
		}
		// An attempt that has errored is not worth paying a judge for.
		if a.failure != nil || !r.On.Defined() && a.isUnfinished(s) {
			return nil, a.unlessCutShort()
		}
		return nil, a.askJudge(recorded, &r, input, scope)
	})
}

func lastSent(scope check.Scope) (text string, found bool) {
	if len(scope.Turns) == 0 {
		return "", false
	}
	return scope.Turns[len(scope.Turns)-1].Sent, true
}

// material is the text to grade. It is not found if On names nothing.
func (a *Attempt) material(on *check.Value, scope check.Scope) (text string, found bool, err error) {
	scorer := a.scorer()
	switch {
	case on.Defined():
		if err := a.readValue(on); err != nil {
			return "", false, err
		}
		text, found = scorer.TextOf(on)
	case len(scope.Turns) == 0:
		return "", false, fault.New(fault.Guest, "there is nothing to judge: nothing was sent in the session").
			WithHint("judge the session that was used, or give the text with `on`")
	case scope.Whole:
		text, found = scorer.Conversation(scope), true
	default:
		text, found = scope.Turns[0].Message(), true
	}
	return text, found, scorer.Err()
}

func (a *Attempt) askJudge(recorded *assertion, r *judgeRequest, input string, scope check.Scope) error {
	material, found, err := a.material(&r.On, scope)
	if err != nil {
		return err
	}
	if !found {
		return a.setScore(recorded, check.Score{Expected: "text to judge", Actual: r.On.String()})
	}
	asked := question{r.Judge, judge.Request{Method: r.Method, Input: input, Material: material, Reference: r.Reference, Criteria: r.Criteria}}
	request, err := wire.Marshal(asked)
	if err != nil {
		return err
	}
	e := &effect{
		Effect: record.Effect{Kind: record.JudgeEffect, Request: request},
		work:   func(ctx context.Context, e *record.Effect) error { return a.consult(ctx, asked, e) },
	}
	if err := a.start(e); err != nil {
		return err
	}
	recorded.stage, recorded.verdict = judgingStage, e
	recorded.Expected, recorded.Actual = check.Shorten(r.Reference, longestLabel), check.Shorten(material, longestLabel)
	return a.hold(len(recorded.Expected) + len(recorded.Actual))
}

// consult may run on a goroutine of its own.
func (a *Attempt) consult(ctx context.Context, asked question, e *record.Effect) error {
	if a.config.Judge == nil {
		return fault.New(fault.Judge, "the eval needs a judge, and there is none").WithHint("name one with --judge")
	}
	chosen, err := a.config.Judge(asked.Judge)
	if err != nil {
		return err
	}
	verdict, failure := chosen.Grade(ctx, asked.Request)
	if failure == nil && !isScore(verdict.Score) {
		failure = fault.New(fault.Judge, "the judge gave the score %v, which is not between 0 and 1", verdict.Score)
	}
	if failure != nil {
		if verdict.Usage == nil {
			return failure
		}
		// A garbled verdict was paid for all the same.
		verdict = judge.Verdict{Model: verdict.Model, Usage: verdict.Usage}
	}
	if e.Reply, err = wire.Marshal(verdict); err != nil {
		return err
	}
	return failure
}

func isScore(score float64) bool { return score >= 0 && score <= 1 }

// verdict reads a judge effect's reply. One that is damaged has no valid score.
func (e *effect) verdict() judge.Verdict {
	verdict := judge.Verdict{Score: -1}
	if wire.Unmarshal(e.Reply, &verdict) != nil {
		return judge.Verdict{Score: -1}
	}
	return verdict
}

func (a *Attempt) collectVerdict(recorded *assertion) error {
	if err := a.await(recorded.verdict); err != nil {
		return err
	}
	verdict := recorded.verdict.verdict()
	if !isScore(verdict.Score) {
		return fault.New(fault.Diverged, "the stored verdict is damaged")
	}
	score := check.Score{Value: verdict.Score, Detail: check.Shorten(verdict.Reasons, longestMessage)}
	if score.Value < 1 {
		score.Expected, score.Actual = recorded.Expected, recorded.Actual
	}
	return a.setScore(recorded, score)
}
