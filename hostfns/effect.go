package hostfns

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// cleanupGrace is how long sandbox commands may still take once the timeout is reached.
const cleanupGrace = 10 * time.Second

// effect is one exchange with the world outside the attempt. All that is not
// deterministic ends up in its record, which is all that the attempt reads.
type effect struct {
	record.Effect
	// work fills in the Turn or Reply. It is nil once it has been set going, and
	// for an effect whose outcome is stored.
	work func(context.Context, *record.Effect) error
	// done and cancel are set for an effect that has its own goroutine.
	done   chan struct{}
	cancel context.CancelFunc
}

// operation is an effect that the guest has started and must wait for.
type operation struct {
	id     int
	effect *effect
	// session is nil for a sandbox command.
	session *session
	// stream copies a command's output to the log.
	stream bool
}

type waitRequest struct {
	Pending *int `json:"pending"`
}

// start journals an effect and readies it. It gets a goroutine only when there
// is something for it to overlap with; until then, awaiting it runs it in place.
func (a *Attempt) start(e *effect) error {
	size := entryBytes + len(e.Request) + inputSize(e.Input)
	if err := a.admitBytes(size); err != nil {
		return err
	}
	if err := a.hold(size); err != nil {
		return err
	}
	if a.config.Recorded != nil {
		a.recall(e)
	}
	a.effects = append(a.effects, e)
	if e.work != nil {
		a.launch()
		a.unlaunched = e
	}
	return nil
}

func (a *Attempt) launch() {
	e := a.unlaunched
	if a.unlaunched = nil; e == nil {
		return
	}
	left := a.timeLeft(e)
	if left <= 0 {
		a.timeOut(e)
		return
	}
	ctx, cancel := context.WithCancel(a.ctx)
	e.done, e.cancel = make(chan struct{}), cancel
	go func() {
		defer close(e.done)
		e.run(advisoryDeadline{ctx, time.Now().Add(left)})
	}()
}

// advisoryDeadline tells an effect the earliest that it can be cut off. When it
// really is depends on how long the attempt waits.
type advisoryDeadline struct {
	context.Context
	deadline time.Time
}

func (c advisoryDeadline) Deadline() (time.Time, bool) { return c.deadline, true }

func (e *effect) run(ctx context.Context) {
	work, began := e.work, time.Now()
	e.work = nil
	if err := work(ctx, &e.Effect); err != nil {
		e.Error = recordable(err, e.party())
	}
	e.DurationMs = float64(time.Since(began).Microseconds()) / 1000
}

// party is who answers the effect, and so the code for its failures.
func (e *effect) party() fault.Code {
	switch e.Kind {
	case record.SendEffect:
		return fault.Agent
	case record.JudgeEffect:
		return fault.Judge
	}
	return fault.Sandbox
}

func (a *Attempt) timeLeft(e *effect) time.Duration {
	timeout := time.Duration(a.config.Limits.Get(limits.Timeout)) * time.Millisecond
	if e.Kind == record.SandboxEffect && a.waited >= timeout && a.failure != nil {
		timeout += cleanupGrace
	}
	return timeout - a.waited
}

func (a *Attempt) timeOut(e *effect) {
	exceeded := a.config.Limits.Exceeded(limits.Timeout)
	exceeded.Message += " while waiting for the " + string(e.party())
	e.work, e.Turn, e.Reply, e.Error = nil, nil, nil, exceeded
}

// await returns once the effect has its outcome. This is the only place where time counts.
func (a *Attempt) await(e *effect) error {
	began, left := time.Now(), a.timeLeft(e)
	switch {
	case e == a.unlaunched && left > 0:
		a.unlaunched = nil
		ctx, cancel := context.WithDeadline(a.ctx, began.Add(left))
		e.run(ctx)
		cancel()
		if time.Since(began) >= left {
			a.timeOut(e)
		}
	default:
		if a.launch(); e.done != nil && !e.finishesWithin(left) {
			a.timeOut(e)
		}
	}
	a.waited += time.Since(began)
	return a.accept(e)
}

// finishesWithin waits for an effect's goroutine, and cuts it off if it takes longer.
func (e *effect) finishesWithin(left time.Duration) bool {
	defer func() {
		e.cancel()
		<-e.done
	}()
	select {
	case <-e.done:
		return true
	default:
	}
	timer := time.NewTimer(left)
	defer timer.Stop()
	select {
	case <-e.done:
		return true
	case <-timer.C:
		return false
	}
}

// accept admits an outcome to the record. One that is too large gives way to
// the quota's error, so that a replay ends in the same way.
func (a *Attempt) accept(e *effect) error {
	a.usedSandbox = a.usedSandbox || e.Sandbox || e.Kind == record.SandboxEffect
	size := len(e.Reply) + turnSize(e.Turn)
	var err error
	if uint64(size) > a.config.Limits.Get(limits.MessageBytes) {
		err = a.config.Limits.Exceeded(limits.MessageBytes)
	} else {
		err = a.hold(size)
	}
	if err != nil {
		e.Turn, e.Reply, e.Error = nil, nil, recordable(err, fault.Quota)
	}
	if e.Error != nil {
		return e.Error
	}
	return nil
}

// begin starts an operation, and replies with its number or, if asked to wait, its result.
func (a *Attempt) begin(op operation, wait bool) ([]byte, error) {
	if err := a.start(op.effect); err != nil {
		return nil, err
	}
	if wait {
		return a.complete(op)
	}
	op.id = a.operations
	a.operations++
	a.pending = append(a.pending, op)
	return a.numberReply("pending", op.id), nil
}

func (a *Attempt) complete(op operation) ([]byte, error) {
	if err := a.await(op.effect); err != nil {
		return nil, err
	}
	if op.session != nil {
		return a.addTurn(op.session, op.effect)
	}
	if op.stream {
		a.logOutput(op.effect.Reply)
	}
	return op.effect.Reply, nil
}

func (a *Attempt) serveWait(request []byte) ([]byte, error) {
	var r waitRequest
	if err := a.decode(request, &r); err != nil {
		return nil, err
	}
	at, found := 0, len(a.pending) > 0
	if r.Pending != nil {
		at, found = slices.BinarySearchFunc(a.pending, *r.Pending, func(op operation, id int) int { return op.id - max(id, -1) })
	}
	if !found {
		return nil, fault.New(fault.Guest, "there is no such operation to wait for")
	}
	op := a.pending[at]
	copy(a.pending[1:], a.pending[:at])
	a.pending = a.pending[1:]
	reply, err := a.complete(op)
	if err != nil {
		if reply, err = a.errorReply(err); err != nil {
			return nil, err
		}
	}
	a.reply = append(strconv.AppendInt(a.extendReply(reply, "pending"), int64(op.id), 10), '}')
	return a.reply, nil
}

// abandonOperations cuts off whatever the guest did not wait for.
func (a *Attempt) abandonOperations() {
	if len(a.pending) > 0 && !a.stopped {
		a.stick(fault.New(fault.Guest, "the eval ended without waiting for the %s", a.pending[0].effect.party()).
			WithHint("await every send and command"))
	}
	for _, op := range a.pending {
		a.abandon(op.effect)
	}
	a.pending = nil
}

// abandon stops an effect whose outcome no longer matters. One that has finished keeps it.
func (a *Attempt) abandon(e *effect) {
	finished := true
	if e == a.unlaunched {
		a.unlaunched, finished = nil, false
	} else if e.done != nil {
		finished = e.finishesWithin(0) || e.Error == nil
	}
	if !finished {
		e.Error = fault.New(e.party(), "the attempt ended before the %s answered", e.party())
	}
	_ = a.accept(e)
}

func sandboxEffect(request wire.Raw, work func(context.Context) (wire.Raw, error)) *effect {
	return &effect{
		Effect: record.Effect{Kind: record.SandboxEffect, Request: request},
		work: func(ctx context.Context, e *record.Effect) error {
			reply, err := work(ctx)
			if err == nil {
				// The journal formats JSON its own way, and a replay must see the same bytes.
				e.Reply, err = wire.Marshal(reply)
			}
			return err
		},
	}
}

// exchange does one thing in the sandbox and returns work's reply, a JSON
// object. In a replay, the stored reply stands in for work.
func (a *Attempt) exchange(request wire.Raw, work func(context.Context) (wire.Raw, error)) (wire.Raw, error) {
	reply, err := a.begin(operation{effect: sandboxEffect(request, work)}, true)
	if err == nil {
		err = a.admitBytes(len(reply))
	}
	return reply, err
}
