package agent

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/agent/internal/child"
	"github.com/wasmeval/wasmeval/hostfns/agent/internal/node"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// cancelPatience is how long Node has to acknowledge a cancelled turn before it is taken to hang.
const cancelPatience = 5 * time.Second

// nodeAgent runs a defineAgent file in one Node process, which takes many turns at once.
type nodeAgent struct {
	*program
	bundle node.Bundle
	// starting guards the fields below it.
	starting chan struct{}
	process  *child.Process
	dir      string
}

// nodeNotice is a line for the runner that is not a turn. An id alone asks for an empty reply.
type nodeNotice struct {
	ID     uint64 `json:"id,omitzero"`
	Cancel uint64 `json:"cancel,omitzero"`
	Close  string `json:"close,omitempty"`
}

func openNode(s *setup) (backend, error) {
	executable, err := exec.LookPath("node")
	if err != nil {
		return nil, fault.New(fault.Usage, "a node: agent needs Node, which is not on the PATH").WithHint("install Node 20.6 or later")
	}
	file, err := filepath.Abs(s.env.path(s.argument))
	if err != nil {
		return nil, fault.From(err, fault.Usage)
	}
	a := &nodeAgent{starting: make(chan struct{}, 1)}
	if a.bundle, err = node.Build(file); err != nil {
		return nil, err
	}
	a.program, err = s.newProgram(func() *exec.Cmd {
		return exec.Command(executable, "--enable-source-maps", filepath.Join(a.dir, node.Runner), file)
	})
	return a, err
}

func (a *nodeAgent) check(ctx context.Context) error {
	_, err := a.running(ctx)
	return err
}

// running returns a process that has loaded the agent, starting one if need be.
func (a *nodeAgent) running(ctx context.Context) (_ *child.Process, err error) {
	select {
	case a.starting <- struct{}{}:
		defer func() { <-a.starting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if a.process != nil && a.process.Alive() {
		return a.process, nil
	}
	if a.dir, err = os.MkdirTemp("", "wasmeval-node-"); err != nil {
		return nil, a.failure(err)
	}
	defer os.RemoveAll(a.dir)
	if err := a.bundle.Write(a.dir); err != nil {
		return nil, a.failure(err)
	}
	process, err := a.start()
	if err != nil {
		return nil, err
	}
	id, loaded := process.Expect()
	process.Write(wire.Encode(nodeNotice{ID: id}))
	if _, err := await(ctx, process, loaded); err != nil {
		process.Kill(err)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		failure := a.failure(errors.New("did not load: it " + err.Error()))
		failure.Fatal = a.process == nil
		return nil, failure
	}
	a.process = process
	return process, nil
}

func (a *nodeAgent) NewSession(options SessionOptions) Session {
	return &nodeSession{agent: a, id: options.ID}
}

type nodeSession struct {
	agent *nodeAgent
	id    string
	// process holds the conversation, once there is one.
	process *child.Process
}

func (s *nodeSession) Close() {
	if s.process != nil {
		s.process.Write(wire.Encode(nodeNotice{Close: s.id}))
	}
}

func (s *nodeSession) Send(ctx context.Context, input transcript.Input) (turn transcript.Turn, err error) {
	if s.process == nil {
		if s.process, err = s.agent.running(ctx); err != nil {
			return turn, err
		}
	}
	return s.agent.paid(ctx, input, func() (transcript.Turn, error) { return s.exchange(ctx, input) })
}

func (s *nodeSession) exchange(ctx context.Context, input transcript.Input) (transcript.Turn, error) {
	id, reply, err := s.agent.post(s.process, s.id, input)
	if err != nil {
		return transcript.Turn{}, err
	}
	line, err := await(ctx, s.process, reply)
	if err != nil && ctx.Err() != nil {
		go cancelTurn(s.process, id, reply)
		return transcript.Turn{}, ctx.Err()
	} else if err != nil {
		return transcript.Turn{}, s.agent.failure(err)
	}
	turn, _, err := s.agent.readTurn(line)
	return turn, err
}

func cancelTurn(process *child.Process, id uint64, reply <-chan []byte) {
	process.Write(wire.Encode(nodeNotice{Cancel: id}))
	select {
	case <-reply:
	case <-process.Done():
	case <-time.After(cancelPatience):
		process.Kill(errors.New("was stopped, as its event loop was blocked"))
	}
}
