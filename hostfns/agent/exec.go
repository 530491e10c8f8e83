package agent

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/agent/internal/child"
	"github.com/wasmeval/wasmeval/hostfns/internal/remote"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

const (
	// growthPause is how long a session waits for a process to come free before
	// it starts another, and the least time between two starts, so that a fast
	// agent gets by with a few.
	growthPause = 15 * time.Millisecond
	// startupCheck is how long a command must survive to be taken as working.
	startupCheck = time.Second
)

// execAgent is a pool of long-lived processes, each of which takes one turn at a
// time. A session stays with its process, and has it to itself unless the pool is full.
type execAgent struct {
	*program
	most int
	// choosing is held by the one session that is looking for a process.
	choosing chan struct{}
	// grown is when that session last started one.
	grown    time.Time
	freed    chan struct{}
	answered atomic.Bool
	deaths   atomic.Int64

	mu      sync.Mutex
	workers []*worker
}

type worker struct {
	*child.Process
	busy     chan struct{}
	sessions int
	// used means that it has been sent a turn.
	used atomic.Bool
}

func openExec(s *setup) (backend, error) {
	// Python would otherwise hold a reply in its buffer, and the turn would hang.
	opened, err := s.newProgram(func() *exec.Cmd { return child.Shell(s.argument) }, "PYTHONUNBUFFERED=1")
	return &execAgent{
		program: opened, most: cmp.Or(s.Processes, max(s.env.Concurrency, 1)),
		choosing: make(chan struct{}, 1), freed: make(chan struct{}, 1),
	}, err
}

func (a *execAgent) check(ctx context.Context) error {
	process, err := a.start()
	if err != nil {
		return err
	}
	select {
	case <-process.Done():
		return a.ended(process.Err())
	case <-time.After(startupCheck):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (a *execAgent) ended(cause error) error {
	err := a.failure(cause)
	exit, exited := errors.AsType[*child.ExitError](cause)
	if exited && !a.answered.Load() {
		err.Fatal, err.Hint = exit.IsNotFound() || a.deaths.Add(1) >= remote.HopelessAfter, "check the command"
	}
	if exited && exit.Code == 0 {
		err.Hint = "the command must keep running, and answer each line of its input with one line"
	}
	return err
}

// join picks a process for a new session. It never waits for a session to end.
func (a *execAgent) join(ctx context.Context) (*worker, error) {
	// The time in the queue counts, or an agent just quicker than the pause would get one process.
	arrived := time.Now()
	select {
	case a.choosing <- struct{}{}:
		defer func() { <-a.choosing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var pause <-chan time.Time
	for patient := true; ; {
		if chosen, err := a.choose(patient); chosen != nil || err != nil {
			return chosen, err
		}
		if pause == nil {
			pause = time.After(growthPause - min(time.Since(arrived), time.Since(a.grown)))
		}
		select {
		case <-a.freed:
		case <-pause:
			patient = false
		}
	}
}

// choose returns nil if the session should first wait a moment for a free process.
func (a *execAgent) choose(patient bool) (*worker, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.workers = slices.DeleteFunc(a.workers, func(w *worker) bool { return !w.Alive() })
	if len(a.workers) > 0 {
		least := slices.MinFunc(a.workers, func(x, y *worker) int { return x.sessions - y.sessions })
		if least.sessions > 0 && patient {
			return nil, nil
		}
		if least.sessions == 0 || len(a.workers) >= a.most {
			least.sessions++
			return least, nil
		}
	}
	process, err := a.start()
	if err != nil {
		return nil, err
	}
	a.grown = time.Now()
	a.workers = append(a.workers, &worker{Process: process, busy: make(chan struct{}, 1), sessions: 1})
	return a.workers[len(a.workers)-1], nil
}

func (a *execAgent) NewSession(options SessionOptions) Session {
	return &execSession{agent: a, id: options.ID}
}

type execSession struct {
	agent  *execAgent
	id     string
	worker *worker
	// begun means that the process holds some of the conversation.
	begun bool
}

func (s *execSession) Close() {
	if s.worker == nil {
		return
	}
	s.agent.mu.Lock()
	s.worker.sessions--
	s.agent.mu.Unlock()
	s.worker = nil
	select {
	case s.agent.freed <- struct{}{}:
	default:
	}
}

// occupy waits until the session's process is free for a turn.
func (s *execSession) occupy(ctx context.Context) (err error) {
	for {
		if s.worker == nil {
			if s.worker, err = s.agent.join(ctx); err != nil {
				return err
			}
		}
		select {
		case s.worker.busy <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		if s.worker.Alive() {
			return nil
		}
		<-s.worker.busy
		// A session that has sent nothing can move, unless the command cannot run at all.
		if s.begun || !s.worker.used.Load() {
			return s.agent.ended(s.worker.Err())
		}
		s.Close()
	}
}

func (s *execSession) Send(ctx context.Context, input transcript.Input) (transcript.Turn, error) {
	if err := s.occupy(ctx); err != nil {
		return transcript.Turn{}, err
	}
	busy := s.worker.busy
	defer func() { <-busy }()
	return s.agent.paid(ctx, input, func() (transcript.Turn, error) { return s.exchange(ctx, input) })
}

func (s *execSession) exchange(ctx context.Context, input transcript.Input) (transcript.Turn, error) {
	process := s.worker.Process
	_, reply, err := s.agent.post(process, s.id, input)
	if err != nil {
		return transcript.Turn{}, err
	}
	s.begun = true
	s.worker.used.Store(true)
	line, err := await(ctx, process, reply)
	if err != nil && ctx.Err() != nil {
		// Its late reply would be taken for the next turn's.
		process.Kill(errors.New("was stopped, as a turn in it was cancelled or timed out"))
		return transcript.Turn{}, ctx.Err()
	} else if err != nil {
		return transcript.Turn{}, s.agent.ended(err)
	}
	s.agent.answered.Store(true)
	turn, inStep, err := s.agent.readTurn(line)
	if !inStep {
		process.Kill(errors.New("was stopped, as it printed something that is not a turn"))
	}
	return turn, err
}
