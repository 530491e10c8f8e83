package hostfns

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/check"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

// recording is the part of a request that any assertion takes.
type recording struct {
	Loc       string          `json:"loc"`
	Group     []string        `json:"group"`
	Severity  record.Severity `json:"severity"`
	Threshold *float64        `json:"threshold"`
}

type turnReference struct {
	Session int  `json:"session"`
	Turn    *int `json:"turn"`
}

type checkRequest struct {
	Op string `json:"op"`
	recording
	turnReference
	check.Scoped
	ID      *int           `json:"id"`
	Value   check.Value    `json:"value"`
	Data    *turnReference `json:"data"`
	Reply   *turnReference `json:"reply"`
	Matcher *check.Matcher `json:"matcher"`
	Require bool           `json:"require"`
	Set     string         `json:"set"`
	Answers []bool         `json:"answers"`
	Reason  string         `json:"reason"`
	Message string         `json:"message"`
	Stack   string         `json:"stack"`
	Code    fault.Code     `json:"code"`
}

func (a *Attempt) serveCheck(request []byte) ([]byte, error) {
	var r checkRequest
	if err := a.decode(request, &r); err != nil {
		return nil, err
	}
	switch r.Op {
	case "value":
		return a.checkValue(&r)
	case "score":
		return a.scoreValue(&r)
	case "reserve":
		return a.reserve(&r)
	case "scope":
		return a.checkScope(&r)
	case "grade":
		return a.regrade(&r)
	case "answer":
		return a.serveAnswer(&r)
	case "settle":
		return a.settle()
	case "skip":
		return a.skip(r.Reason)
	case "error":
		return a.serveError(&r)
	}
	return nil, check.Unknown("check operation", r.Op, "value", "score", "reserve", "scope", "grade", "answer", "settle", "skip", "error")
}

// prepareValue readies a request's value and matcher for scoring.
func (a *Attempt) prepareValue(r *checkRequest) (*check.Scorer, error) {
	if r.Matcher == nil {
		return nil, fault.New(fault.Guest, "a check needs a matcher")
	}
	scorer := a.scorer()
	scorer.PrepareMatcher(r.Matcher)
	scorer.Foresee(r.Answers)
	from := cmp.Or(r.Data, r.Reply)
	if from == nil {
		if err := r.Value.Resolve(); err != nil {
			return nil, err
		}
		return scorer, scorer.Err()
	}
	if from.Turn == nil {
		return nil, fault.New(fault.Guest, "a reply or structured output belongs to a turn, and none was named")
	}
	scope, err := a.session(from.Session).scope(from.Turn)
	if err != nil {
		return nil, err
	}
	if from == r.Reply {
		message := scope.Turns[0].Message()
		r.Value = check.Text(message)
		return scorer, cmp.Or(scorer.Err(), a.config.Tank.Charge(uint64(len(message))))
	}
	if r.Value = *scorer.Parse(scope.Turns[0].Data); !r.Value.Defined() {
		r.Value = check.Absent("no structured output")
	}
	a.parsedBytes += scorer.ParsedBytes
	return scorer, scorer.Err()
}

// readValue replaces a $file with its text as it is now.
func (a *Attempt) readValue(value *check.Value) error {
	path, isFile := value.File()
	if !isFile {
		return nil
	}
	text, found, err := a.sandboxFile(path)
	if *value = check.Text(text); !found {
		*value = check.Absent("no file " + path)
	}
	return err
}

func (a *Attempt) checkValue(r *checkRequest) ([]byte, error) {
	scorer, err := a.prepareValue(r)
	if err != nil {
		return nil, a.located(err, r.Loc)
	}
	recorded, err := a.placeValue(r)
	if err != nil {
		return nil, err
	}
	evaluate := func(scorer *check.Scorer) check.Score { return scorer.Match(r.Matcher, &r.Value) }
	if _, isFile := r.Value.File(); isFile && !r.Require {
		return a.postpone(recorded, func() (*inquiry, error) {
			return &inquiry{scorer: a.scorer(), evaluate: evaluate}, a.readValue(&r.Value)
		})
	}
	if err := a.readValue(&r.Value); err != nil {
		return nil, err
	}
	return a.inquire(recorded.id, &inquiry{scorer: scorer, evaluate: evaluate, about: recorded})
}

// placeValue records a value's assertion, or fills the place reserved for it.
func (a *Attempt) placeValue(r *checkRequest) (recorded *assertion, err error) {
	if r.ID == nil {
		recorded, err = a.record(r.Matcher.Name(), r.Matcher.Grade(), &r.recording)
	} else {
		recorded, err = a.fill(r)
	}
	if err == nil && r.Require {
		recorded.required, recorded.grade.Severity = true, record.Gate
	}
	return recorded, err
}

func (a *Attempt) reserve(r *checkRequest) ([]byte, error) {
	reserved, err := a.record("", check.Grade{Severity: record.Gate}, &r.recording)
	if err != nil {
		return nil, err
	}
	reserved.stage = reservedStage
	if r.Severity != "" || r.Threshold != nil {
		reserved.regrades = append(reserved.regrades, regrade{string(r.Severity), r.Threshold})
	}
	return a.numberReply("id", reserved.id), nil
}

// fill gives a reserved place its matcher. What the author has set on the
// place since then goes on top of the matcher's own grade.
func (a *Attempt) fill(r *checkRequest) (*assertion, error) {
	reserved, err := a.assertion(r.ID)
	if err != nil {
		return nil, err
	}
	if reserved.stage != reservedStage {
		return nil, fault.New(fault.Guest, "assertion %d is not a reserved place", reserved.id)
	}
	reserved.stage, reserved.grade = scoringStage, r.Matcher.Grade()
	if err := a.label(reserved, r.Matcher.Name(), &r.recording); err != nil {
		return nil, err
	}
	for _, change := range reserved.regrades {
		if err := reserved.grade.Set(change.how, change.threshold); err != nil {
			return nil, err
		}
	}
	return reserved, nil
}

// scoreValue is checkValue for a matcher that the guest's own code is consulting.
func (a *Attempt) scoreValue(r *checkRequest) ([]byte, error) {
	scorer, err := a.prepareValue(r)
	if err == nil {
		err = a.readValue(&r.Value)
	}
	if err != nil {
		return nil, err
	}
	return a.inquire(a.sideQueryID(), &inquiry{
		scorer:   scorer,
		evaluate: func(scorer *check.Scorer) check.Score { return scorer.Match(r.Matcher, &r.Value) },
		conclude: func(score check.Score) ([]byte, error) { return a.valueReply("score", score.Value) },
	})
}

func (a *Attempt) checkScope(r *checkRequest) ([]byte, error) {
	scorer, s, asserted, turn := a.scorer(), a.session(r.Session), &r.Scoped, r.Turn
	if scorer.PrepareScoped(asserted); scorer.Err() != nil {
		return nil, a.located(scorer.Err(), r.Loc)
	}
	scope, err := s.scope(turn)
	if err != nil {
		return nil, err
	}
	recorded, err := a.record(asserted.Name(), check.Grade{Severity: record.Gate}, &r.recording)
	if err != nil {
		return nil, err
	}
	inquiryOn := func(evidence check.Evidence) *inquiry {
		return &inquiry{scorer: a.scorer(), about: recorded, evaluate: func(scorer *check.Scorer) check.Score {
			return scorer.Assert(asserted, evidence)
		}}
	}
	if asserted.Assertion == "parked" {
		return a.inquire(recorded.id, inquiryOn(check.Evidence{Scope: scope}))
	}
	return a.postpone(recorded, func() (*inquiry, error) {
		evidence, err := a.evidence(asserted, s, turn)
		if evidence == nil {
			return nil, err
		}
		return inquiryOn(*evidence), err
	})
}

// evidence gathers what an assertion is scored on. It is nil if the attempt was
// cut short before there was the whole of it to see.
func (a *Attempt) evidence(asserted *check.Scoped, s *session, turn *int) (*check.Evidence, error) {
	switch {
	case asserted.SeesSandbox():
		if a.cutShort() && !a.usedSandbox {
			return nil, nil
		}
		diff := a.finalDiff()
		return &check.Evidence{Changes: diff.changes}, diff.err
	case asserted.SeesAllSessions():
		var evidence check.Evidence
		for _, each := range a.sessions {
			if each.unanswered != nil || a.cutShort() && a.sends == 0 {
				return nil, a.unlessCutShort()
			}
			if len(each.Turns) > 0 {
				evidence.Sessions = append(evidence.Sessions, check.Scope{Turns: each.Turns, Whole: true})
			}
		}
		return &evidence, a.config.Tank.Charge(uint64(len(a.sessions)) * fuelPerEvent)
	case turn == nil && a.isUnfinished(s):
		return nil, a.unlessCutShort()
	}
	scope, err := s.scope(turn)
	return &check.Evidence{Scope: scope}, err
}

// isUnfinished reports whether a session lacks turns that the eval meant it to have.
func (a *Attempt) isUnfinished(s *session) bool {
	return s.unanswered != nil || a.cutShort() && len(s.Turns) == 0
}

// cutShort reports whether the verdict is already decided by an error, a skip or a failed require.
func (a *Attempt) cutShort() bool { return a.failure != nil || a.stopped }

// unlessCutShort is the error for leaving an assertion unscored while it could still matter.
func (a *Attempt) unlessCutShort() error {
	if a.cutShort() {
		return nil
	}
	return fault.New(fault.Guest, "the test ended without waiting for the agent").WithHint("await every send and command")
}

func (a *Attempt) regrade(r *checkRequest) ([]byte, error) {
	recorded, err := a.assertion(r.ID)
	if err != nil {
		return nil, err
	}
	if recorded.required {
		return nil, fault.New(fault.Guest, "a required assertion cannot be changed")
	}
	if err := recorded.grade.Set(r.Set, r.Threshold); err != nil {
		return nil, placed(err, recorded.Loc)
	}
	if recorded.stage == reservedStage {
		recorded.regrades = append(recorded.regrades, regrade{r.Set, r.Threshold})
	}
	return emptyReply, nil
}

func (a *Attempt) skip(reason string) ([]byte, error) {
	if strings.TrimSpace(reason) == "" {
		return nil, fault.New(fault.Guest, "skip needs a reason")
	}
	if a.skipReason == "" {
		a.skipReason, a.stopped = check.Shorten(reason, longestMessage), true
	}
	return emptyReply, nil
}

// assertionReply is the reply to a request whose assertion has just been scored.
func (a *Attempt) assertionReply(recorded *assertion) []byte {
	reply := a.numberReply("id", recorded.id)
	if recorded.required {
		passed := recorded.grade.Passes(recorded.Score)
		a.stopped = a.stopped || !passed
		a.reply = append(strconv.AppendBool(a.extendReply(reply, "passed"), passed), '}')
	}
	return a.reply
}
