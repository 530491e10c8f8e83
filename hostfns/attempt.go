package hostfns

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"sync/atomic"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/check"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

const (
	// longestKeptRequest is the size beyond which the journal keeps a request's hash instead.
	longestKeptRequest = 1 << 10
	// entryBytes is about what a call, event or assertion adds to a record, apart from its texts.
	entryBytes = 64
)

// Attempt serves one attempt's host calls, from the goroutine that runs its guest.
//
// Its state changes only on that goroutine, as calls are made and results
// awaited, so replies and fuel follow from the calls and the effects alone.
type Attempt struct {
	endpoint
	journal []record.Call
	// heldBytes is the size of the record so far, and of what waits to be scored.
	heldBytes uint64

	effects []*effect
	// unlaunched is an effect that has not needed a goroutine yet.
	unlaunched *effect
	// pending holds the operations not yet waited for, oldest first.
	pending    []operation
	operations int
	waited     time.Duration
	stored     *storedEffects

	sessions   []*session
	byNumber   map[int]*session
	sends      uint64
	judgeCalls uint64

	assertions []*assertion
	// settled is how many assertions have been through settle.
	settled      int
	inquiries    map[int]*inquiry
	sideQueries  int
	skipReason   string
	judgeSkipped bool
	// stopped means that a require failed or the eval skipped, so it need not finish what it began.
	stopped bool

	box         sandboxState
	usedSandbox bool
	// agentUsedSandbox is set from the agent's goroutine.
	agentUsedSandbox atomic.Bool
	diff             *finalDiff
}

// NewAttempt returns the host for one attempt. The caller must call Finish.
func NewAttempt(ctx context.Context, config Config) *Attempt {
	return &Attempt{endpoint: endpoint{ctx: ctx, config: config, reply: make([]byte, 0, 256)}, journal: make([]record.Call, 0, 6)}
}

// Call serves one host call. The request is read only during the call, and the
// reply is valid until the next. An error ends the call into the guest.
func (a *Attempt) Call(function string, request []byte) ([]byte, error) {
	call := record.Call{Function: function, Fuel: a.config.Tank.Used()}
	if err := a.admitCall(); err != nil {
		return nil, err
	}
	reply, err := a.dispatch(function, request)
	if a.parsedBytes > 0 && len(request) <= longestKeptRequest {
		call.Request = bytes.Clone(request)
	} else {
		sum := sha256.Sum256(request)
		call.SHA256 = hex.EncodeToString(sum[:])
	}
	a.journal = append(a.journal, call)
	if a.ctx.Err() != nil {
		return nil, a.end(a.ctx.Err())
	}
	if reply, err = a.respond(reply, err); err != nil {
		return nil, err
	}
	if err := a.hold(entryBytes + len(call.Request) + len(call.SHA256)); err != nil {
		return nil, a.end(err)
	}
	return reply, nil
}

func (a *Attempt) dispatch(function string, request []byte) ([]byte, error) {
	switch function {
	case "send":
		return a.serveSend(request)
	case "wait":
		return a.serveWait(request)
	case "check":
		return a.serveCheck(request)
	case "judge":
		return a.serveJudge(request)
	case "sandbox":
		return a.serveSandbox(request)
	case "asset":
		return a.serveAsset(request)
	case "log":
		return a.serveLog(request)
	}
	return nil, fault.New(fault.Guest, "%s cannot be called while an eval runs", function)
}

// hold counts memory that the attempt keeps against its record limit.
func (a *Attempt) hold(size int) error {
	if a.heldBytes+uint64(size) > a.config.Limits.Get(limits.RecordBytes) {
		return a.config.Limits.Exceeded(limits.RecordBytes)
	}
	a.heldBytes += uint64(size)
	return a.config.Tank.Occupy(size)
}

// Finish scores what remains, releases everything, and returns the record.
// guestErr is what ended the call into the guest, if it did not return.
func (a *Attempt) Finish(guestErr error) *record.Attempt {
	a.stick(guestErr)
	a.abandonOperations()
	a.scoreTheRest()
	for _, s := range a.sessions {
		if s.live != nil {
			s.live.Close()
		}
	}
	a.closeSandbox()
	a.announceLog(len(a.log.text))

	finished := &record.Attempt{Evidence: record.Evidence{Calls: a.journal, Log: a.log.String()}}
	finished.Fuel, finished.Error = a.config.Tank.Used(), a.failure
	finished.Assertions, finished.Outcome = a.verdict()
	if finished.Outcome == record.Skipped {
		finished.SkipReason = cmp.Or(a.skipReason, "it needs a judge, and judges were skipped")
	}
	if a.diff != nil {
		finished.Evidence.Diff = a.diff.changes
	}
	a.recordEffects(finished)
	return finished
}

func (a *Attempt) verdict() ([]record.Assertion, record.Outcome) {
	scored := make([]record.Assertion, 0, len(a.assertions))
	var missedGate, missedSoft bool
	for _, recorded := range a.assertions {
		if recorded.stage != scoredStage {
			continue
		}
		result := recorded.Assertion
		result.Severity, result.Threshold = recorded.grade.Severity, recorded.grade.Threshold
		if result.Passed = recorded.grade.Passes(result.Score); !result.Passed {
			missedGate = missedGate || result.Severity == record.Gate
			missedSoft = missedSoft || result.Severity == record.Soft
		}
		scored = append(scored, result)
	}
	switch {
	case a.failure != nil:
		return scored, record.Errored
	case missedGate:
		return scored, record.Failed
	case a.skipReason != "":
		return scored[:0], record.Skipped
	case missedSoft && a.config.Strict:
		return scored, record.Failed
	case a.judgeSkipped:
		return scored[:0], record.Skipped
	}
	return scored, record.Passed
}

func (a *Attempt) recordEffects(finished *record.Attempt) {
	var agentUsage, judgeUsage check.Tally
	finished.Evidence.Effects = make([]record.Effect, len(a.effects))
	for i, e := range a.effects {
		finished.Evidence.Effects[i] = e.Effect
		if e.Turn != nil {
			agentUsage.Add(e.Turn.Usage)
		} else if e.Kind == record.JudgeEffect && e.Reply != nil {
			judgeUsage.Add(e.verdict().Usage)
		}
	}
	finished.Usage, finished.JudgeUsage = agentUsage.Sum(), judgeUsage.Sum()
}
