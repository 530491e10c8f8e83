package agent

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"sync"

	"github.com/wasmeval/wasmeval/hostfns/agent/internal/child"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/secret"
	"github.com/wasmeval/wasmeval/hostfns/spend"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// program is what exec: and node: agents share: processes that take a turnRequest a line.
type program struct {
	name     string
	options  child.Options
	template turnRequest
	account  *spend.Account

	startMu sync.Mutex
	started []*child.Process
	closed  bool
}

func (s *setup) newProgram(command func() *exec.Cmd, extraEnviron ...string) (*program, error) {
	template, err := s.requestTemplate()
	s.secrets = s.secrets.With(secret.InEnviron(s.env.Environ)...).With(secret.InCommand(s.argument)...)
	environ := append(append([]string{}, s.env.Environ...), extraEnviron...)
	return &program{
		name: s.secrets.Text(SafeSpec(s.Spec)), template: template, account: s.env.Ledger.Account(s.Model),
		options: child.Options{Secrets: s.secrets, Stderr: s.env.Stderr, Command: func() *exec.Cmd {
			made := command()
			made.Dir, made.Env = s.env.Dir, environ
			return made
		}},
	}, err
}

func (p *program) start() (*child.Process, error) {
	p.startMu.Lock()
	defer p.startMu.Unlock()
	if p.closed {
		return nil, p.failure(errors.New("is closed"))
	}
	process, err := child.Start(p.options)
	if err != nil {
		return nil, p.failure(errors.New("cannot be started: " + err.Error()))
	}
	p.started = append(slices.DeleteFunc(p.started, hasEnded), process)
	return process, nil
}

func hasEnded(process *child.Process) bool {
	select {
	case <-process.Done():
		return true
	default:
		return false
	}
}

func (p *program) Close() error {
	p.startMu.Lock()
	defer p.startMu.Unlock()
	p.closed = true
	var closing sync.WaitGroup
	for _, process := range p.started {
		closing.Go(process.Close)
	}
	closing.Wait()
	return nil
}

func (p *program) failure(err error) *fault.Error {
	return fault.New(fault.Agent, "%s %s", p.name, p.options.Secrets.Text(err.Error()))
}

// await returns a reply, even one that came just before the process ended.
func await(ctx context.Context, process *child.Process, reply <-chan []byte) ([]byte, error) {
	select {
	case line := <-reply:
		return line, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-process.Done():
		if len(reply) > 0 {
			return <-reply, nil
		}
		return nil, process.Err()
	}
}

// post writes a turn to a process.
func (p *program) post(process *child.Process, sessionID string, input transcript.Input) (uint64, <-chan []byte, error) {
	request := p.template
	request.SessionID, request.Input = sessionID, input
	if input.Schema != nil && !input.Schema.IsValid(wire.Options) {
		return 0, nil, fault.New(fault.Guest, "the schema is not JSON")
	}
	id, reply := process.Expect()
	request.ID = id
	process.Write(wire.Encode(&request))
	return id, reply, nil
}

// paid runs an exchange within the run's limits on spending.
func (p *program) paid(ctx context.Context, input transcript.Input, exchange func() (transcript.Turn, error)) (transcript.Turn, error) {
	reservation, err := p.account.Reserve(ctx, ownRequest(input))
	if err != nil {
		return transcript.Turn{}, err
	}
	turn, err := exchange()
	if err != nil {
		reservation.Lose()
		return turn, err
	}
	return turn, reservation.Settle(turn.Usage)
}

// readTurn decodes a reply, which may instead be {"error": "…"}.
func (p *program) readTurn(line []byte) (turn transcript.Turn, inStep bool, err error) {
	if turn, err = decodeTurn(line); err == nil {
		return turn, true, nil
	}
	var reply struct {
		Error string `json:"error"`
	}
	if wire.Unmarshal(line, &reply) == nil && reply.Error != "" {
		return turn, true, p.failure(errors.New("reported an error: " + reply.Error))
	}
	return turn, false, p.failure(errors.New("printed a reply that cannot be used: "+err.Error()+"; it began: "+p.options.Secrets.Excerpt(string(line), 200))).
		WithHint("%s", turnHint)
}
