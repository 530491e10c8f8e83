package hostfns

import (
	"cmp"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/check"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

// firstSideQuery numbers the inquiries that are about no assertion, clear of any that are.
const firstSideQuery = 1 << 30

type stage uint8

const (
	// scoringStage is for an assertion that has no score yet, or could not be given one.
	scoringStage stage = iota
	reservedStage
	// judgingStage awaits a judge's verdict.
	judgingStage
	scoredStage
	// droppedStage is for an assertion left without evidence by an attempt that was cut short.
	droppedStage
)

// assertion is one check, from when it is recorded until the verdict.
type assertion struct {
	record.Assertion
	id       int
	stage    stage
	grade    check.Grade
	required bool
	// regrades are kept for a reserved place, whose matcher is not known yet.
	regrades []regrade
	// gather is set while the assertion waits for the end. It gives no inquiry
	// if there is nothing for the host to score.
	gather  func() (*inquiry, error)
	verdict *effect
}

type regrade struct {
	how       string
	threshold *float64
}

// inquiry is a piece of scoring, which may have to stop and ask the guest.
type inquiry struct {
	scorer   *check.Scorer
	evaluate func(*check.Scorer) check.Score
	// about takes the score, if it is for an assertion.
	about *assertion
	// conclude makes the reply. By default that is the assertion's id.
	conclude func(check.Score) ([]byte, error)
	held     int
}

type finalDiff struct {
	changes []record.Change
	err     error
}

func (a *Attempt) record(name string, grade check.Grade, r *recording) (*assertion, error) {
	recorded := &assertion{id: len(a.assertions), grade: grade}
	if err := a.label(recorded, name, r); err != nil {
		return nil, err
	}
	a.assertions = append(a.assertions, recorded)
	return recorded, nil
}

func (a *Attempt) label(recorded *assertion, name string, r *recording) error {
	if r.Severity != "" && r.Severity != record.Gate && r.Severity != record.Soft {
		return check.Unknown("severity", string(r.Severity), string(record.Gate), string(record.Soft))
	}
	if err := recorded.grade.Set(string(r.Severity), r.Threshold); err != nil {
		return a.located(err, r.Loc)
	}
	recorded.Name = name
	recorded.Group = cmp.Or(recorded.Group, check.Shorten(strings.Join(r.Group, " › "), longestLabel))
	recorded.Loc = cmp.Or(recorded.Loc, withoutColumn(a.locate(r.Loc, longestLabel)))
	return a.hold(2*entryBytes + len(recorded.Name) + len(recorded.Group) + len(recorded.Loc))
}

func withoutColumn(loc string) string {
	const digits = "0123456789"
	if withLine, cut := strings.CutSuffix(strings.TrimRight(loc, digits), ":"); cut {
		if path := strings.TrimRight(withLine, digits); path != withLine && strings.HasSuffix(path, ":") {
			return withLine
		}
	}
	return loc
}

// located says where in the eval an assertion went wrong.
func (a *Attempt) located(err error, loc string) error {
	return placed(err, a.locate(loc, longestLabel))
}

func placed(err error, loc string) error {
	if err == nil || loc == "" {
		return err
	}
	coded := recordable(err, fault.Guest)
	coded.Stack = "    at " + loc
	return coded
}

func (a *Attempt) assertion(id *int) (*assertion, error) {
	if id == nil || *id < 0 || *id >= len(a.assertions) {
		return nil, fault.New(fault.Guest, "the request's id names no assertion")
	}
	return a.assertions[*id], nil
}

func (a *Attempt) setScore(recorded *assertion, score check.Score) error {
	if err := a.hold(len(score.Expected) + len(score.Actual) + len(score.Detail)); err != nil {
		return err
	}
	recorded.stage, recorded.Score, recorded.Own = scoredStage, score.Value, score.Own
	recorded.Expected, recorded.Actual, recorded.Detail = score.Expected, score.Actual, score.Detail
	return nil
}

func (a *Attempt) sideQueryID() int {
	a.sideQueries++
	return firstSideQuery + a.sideQueries
}

// inquire scores, and replies with the conclusion or with the questions that it depends on.
func (a *Attempt) inquire(id int, q *inquiry) ([]byte, error) {
	score := q.evaluate(q.scorer)
	if err := q.scorer.Err(); err != nil {
		if q.about != nil {
			err = placed(err, q.about.Loc)
		}
		return nil, err
	}
	if questions := q.scorer.Questions(); questions != nil {
		if err := a.hold(a.parsedBytes); err != nil {
			return nil, err
		}
		if a.inquiries == nil {
			a.inquiries = map[int]*inquiry{}
		}
		a.inquiries[id], q.held = q, a.parsedBytes
		a.reply = append(append(a.extendReply(a.numberReply("id", id), "ask"), questions...), '}')
		return a.reply, nil
	}
	if q.about != nil {
		if err := a.setScore(q.about, score); err != nil {
			return nil, err
		}
	}
	if q.conclude != nil {
		return q.conclude(score)
	}
	return a.assertionReply(q.about), nil
}

func (a *Attempt) serveAnswer(r *checkRequest) ([]byte, error) {
	if r.ID == nil || a.inquiries[*r.ID] == nil {
		return nil, fault.New(fault.Guest, "the request's id has no open questions")
	}
	q := a.inquiries[*r.ID]
	delete(a.inquiries, *r.ID)
	a.heldBytes -= uint64(q.held)
	if err := q.scorer.Answer(r.Answers); err != nil {
		return nil, err
	}
	return a.inquire(*r.ID, q)
}

// postpone leaves an assertion, and the request that it holds on to, for the end.
func (a *Attempt) postpone(recorded *assertion, gather func() (*inquiry, error)) ([]byte, error) {
	if err := a.hold(a.parsedBytes); err != nil {
		return nil, err
	}
	recorded.gather = gather
	return a.numberReply("id", recorded.id), nil
}

// settle scores what waits for the end, in recording order, until it has to ask
// the guest. An assertion's error sticks, and the others are still scored.
func (a *Attempt) settle() ([]byte, error) {
	if a.usedSandbox {
		a.stick(a.finalDiff().err)
	}
	for a.settled < len(a.assertions) {
		next := a.assertions[a.settled]
		a.settled++
		questions, err := a.settleOne(next)
		if questions != nil {
			return questions, nil
		}
		if err != nil && endsCall(fault.From(err, fault.Guest)) {
			return nil, err
		}
		a.stick(err)
	}
	return emptyReply, nil
}

func (a *Attempt) settleOne(recorded *assertion) (questions []byte, err error) {
	gather := recorded.gather
	if recorded.gather = nil; gather == nil {
		return nil, nil
	}
	if a.isMoot(recorded) {
		recorded.stage = droppedStage
		return nil, nil
	}
	q, err := gather()
	if q == nil || err != nil {
		if recorded.stage == scoringStage {
			recorded.stage = droppedStage
		}
		return nil, placed(err, recorded.Loc)
	}
	q.about, q.conclude = recorded, func(check.Score) ([]byte, error) { return nil, nil }
	if questions, err = a.inquire(recorded.id, q); questions != nil {
		q.conclude = func(check.Score) ([]byte, error) { return a.settle() }
	}
	return questions, err
}

// isMoot reports whether a skip will discard the assertion, whatever its score.
func (a *Attempt) isMoot(recorded *assertion) bool {
	return a.skipReason != "" && recorded.grade.Severity == record.Soft
}

// finalDiff is taken once, when the test has ended and before its cleanup.
func (a *Attempt) finalDiff() *finalDiff {
	if a.diff == nil {
		a.diff = &finalDiff{}
		a.diff.changes, a.diff.err = a.sandboxChanges()
	}
	return a.diff
}

// scoreTheRest finishes scoring once the guest can answer no more questions.
func (a *Attempt) scoreTheRest() {
	for again := true; again; {
		_, err := a.settle()
		a.stick(err)
		again = err == nil && a.settled < len(a.assertions)
	}
	for _, recorded := range a.assertions {
		if recorded.stage == judgingStage && a.isMoot(recorded) {
			a.abandon(recorded.verdict)
		} else if recorded.stage == judgingStage {
			a.stick(placed(a.collectVerdict(recorded), recorded.Loc))
		}
	}
	for _, recorded := range a.assertions {
		if (recorded.stage == reservedStage || recorded.stage == scoringStage) && !a.cutShort() {
			a.stick(placed(fault.New(fault.Guest, "the eval ended before %s could be scored", cmp.Or(recorded.Name, "a check")).
				WithHint("its value or predicate never gave a result"), recorded.Loc))
		}
	}
	if len(a.assertions) == 0 && !a.cutShort() {
		a.assertSucceeded()
	}
}

// assertSucceeded keeps an eval that asserts nothing from passing whatever happens.
func (a *Attempt) assertSucceeded() {
	var score check.Score
	if a.sends == 0 {
		score = check.Succeeded(check.Scope{})
	}
	for _, s := range a.sessions {
		if len(s.Turns) > 0 {
			if score = check.Succeeded(check.Scope{Turns: s.Turns}); score.Value == 0 {
				break
			}
		}
	}
	implicit := &assertion{Assertion: record.Assertion{Name: "succeeded", Implicit: true}, grade: check.Grade{Severity: record.Gate}}
	a.assertions = append(a.assertions, implicit)
	a.stick(a.setScore(implicit, score))
}
