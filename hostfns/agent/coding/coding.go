// Package coding runs the Claude Code and Codex CLIs inside an attempt's
// sandbox. They reach their model only through a broker on the host.
package coding

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/remote"
	"github.com/wasmeval/wasmeval/hostfns/internal/secret"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/sandbox"
	"github.com/wasmeval/wasmeval/hostfns/spend"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const (
	exitNotFound        = 127
	excerptBytes        = 500
	defaultStallTimeout = 10 * time.Minute
)

// cli is what differs between the coding agents.
type cli struct {
	// programs must be in the sandbox. The first is the CLI.
	programs     []string
	npmPackage   string
	defaultModel string
	provider     func(agent.Env) agent.Provider
	api          modelAPI
	// command returns what to run for a turn, and the files to write first.
	command func(invocation) (sandbox.Command, []sandbox.File)
	parse   func(stream []byte) (transcript.Turn, error)
}

// invocation is what a CLI is told for one turn.
type invocation struct {
	agent.Config
	// brokerURL and token stand in for the API's address and key.
	brokerURL, token string
	// resume is the CLI's own id of the session, or "" for a new one.
	resume  string
	schema  wire.Raw
	network bool
}

func find(spec string) (found cli, model string, known bool) {
	kind, model, _ := strings.Cut(spec, ":")
	switch kind {
	case "claude-code":
		return claudeCode(), model, true
	case "codex":
		return codex(), model, true
	}
	return cli{}, "", false
}

// Handles reports whether a spec names a coding agent.
func Handles(spec string) bool {
	_, _, known := find(spec)
	return known
}

// ModelName returns the model to which a coding agent will be pinned.
func ModelName(config agent.Config) string {
	found, model, _ := find(config.Spec)
	return cmp.Or(config.Model, model, found.defaultModel)
}

type codingAgent struct {
	cli
	config       agent.Config
	url          *url.URL
	secrets      secret.Set
	account      *spend.Account
	retries      int
	key, keyEnv  string
	stallTimeout time.Duration
	network      bool
	// answered is set once the model has. Until then, a refusal stops the run.
	answered atomic.Bool
}

// New returns the coding agent that the config names. It does no I/O.
func New(config agent.Config, env agent.Env) (agent.Agent, error) {
	found, _, known := find(config.Spec)
	if !known {
		return nil, fault.New(fault.Usage, "%q is not a coding agent", agent.SafeSpec(config.Spec)).WithHint("use claude-code or codex")
	}
	if err := env.Grants.Require(limits.AllowSandbox); err != nil {
		return nil, fault.Within(config.Spec+" runs in the sandbox", err)
	}
	// The CLI writes its own requests, so nothing that shapes one applies.
	if err := config.RefuseForeignSettings(config.Spec, "system baseUrl apiKeyEnv stallTimeout"); err != nil {
		return nil, err
	}
	stallTimeout, err := config.ParseStallTimeout()
	if err != nil {
		return nil, err
	}
	config.Model = ModelName(config)
	endpoint, err := found.provider(env).Resolve(config, env)
	if err != nil {
		return nil, err
	}
	made := &codingAgent{
		cli: found, config: config, url: endpoint.URL(found.api.route), key: endpoint.Key,
		secrets: secret.Set{}.With(endpoint.Key).With(secret.InURL(endpoint.BaseURL)...),
		account: env.Ledger.Account(config.Model), retries: env.Retries, network: env.Grants.Has(limits.AllowNetwork),
		keyEnv: cmp.Or(endpoint.KeyEnv, "the variable that apiKeyEnv names"), stallTimeout: cmp.Or(stallTimeout, defaultStallTimeout),
	}
	return made, made.account.RequirePrice()
}

// Programs names what the sandbox must borrow from the host.
func (a *codingAgent) Programs() []string { return a.programs }

func (a *codingAgent) NewSession(options agent.SessionOptions) agent.Session {
	return &session{agent: a, sandbox: options.Sandbox}
}

func (a *codingAgent) Close() error { return nil }

type session struct {
	agent   *codingAgent
	sandbox func(context.Context) (sandbox.Sandbox, error)
	id      string
}

func (s *session) Close() {}

func (s *session) Send(ctx context.Context, input transcript.Input) (transcript.Turn, error) {
	if len(input.Files) > 0 {
		return transcript.Turn{}, fault.New(fault.Agent, "%s takes no attachments", s.agent.config.Spec).
			WithHint("write the file into the sandbox, and name its path in the prompt")
	}
	box, err := s.sandbox(ctx)
	if err != nil {
		return transcript.Turn{}, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	serving := newBroker(ctx, s.agent, abort)
	ended, err := s.run(ctx, abort, box, serving, input)
	served := serving.close()
	if err != nil {
		return transcript.Turn{}, err
	}
	turn, err := s.conclude(ended, served)
	if err != nil {
		return transcript.Turn{}, err
	}
	if last := lastMessage(turn); input.Schema != nil && turn.Data == nil && last.IsValid() {
		turn.Data = last
	}
	s.id = cmp.Or(turn.SessionID, s.id)
	turn.Usage, turn.ToolObservability = served.usage, true
	return turn, turn.Validate()
}

// exit is what a CLI left behind.
type exit struct {
	code           int
	stdout, stderr []byte
}

func (s *session) run(ctx context.Context, abort context.CancelCauseFunc, box sandbox.Sandbox, serving *broker, input transcript.Input) (exit, error) {
	address, err := box.Serve(serving.open, serving)
	if err != nil {
		return exit{}, err
	}
	command, files := s.agent.command(invocation{
		Config: s.agent.config, brokerURL: address, token: serving.token, resume: s.id, schema: input.Schema, network: s.agent.network,
	})
	if err := box.WriteFiles(ctx, files); err != nil {
		return exit{}, err
	}
	stdout, stderr := &bounded{abort: abort}, &bounded{abort: abort}
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input.Text), stdout, stderr
	code, err := box.Exec(ctx, command)
	return exit{code, stdout.data, stderr.data}, cmp.Or(err, context.Cause(ctx))
}

// conclude tells a turn that the agent failed from one that could not be had.
func (s *session) conclude(ended exit, served outcome) (transcript.Turn, error) {
	name, said := s.agent.programs[0], tail(ended.stderr)
	if ended.code == exitNotFound && served.usage == nil {
		return transcript.Turn{}, fault.New(fault.Agent, "%s cannot be run in the sandbox: %s", name, said).
			WithHint("install it on this machine or, for a container, in the image: npm install -g %s", s.agent.npmPackage)
	}
	turn, err := s.agent.parse(ended.stdout)
	if err != nil {
		return turn, fault.New(fault.Agent, "cannot read the output of %s: %w", name, err)
	}
	if ended.code == 0 && turn.Status == transcript.Completed {
		return turn, nil
	}
	reason := fmt.Sprintf("%s exited with code %d: %s", name, ended.code, cmp.Or(turn.Failure(), said, "its turn did not end"))
	switch {
	case served.err != nil:
		return turn, served.err
	case served.usage == nil || ended.code == 0 && turn.Status == "":
		return turn, fault.New(fault.Agent, "%s", reason)
	}
	turn.Status = transcript.Failed
	turn.Events = append(turn.Events, transcript.Event{Type: transcript.Error, Message: reason})
	return turn, nil
}

func tail(text []byte) string {
	return string(bytes.TrimSpace(text[max(0, len(text)-excerptBytes):]))
}

// bounded collects a stream, and ends the turn if it grows too long.
type bounded struct {
	data  []byte
	abort context.CancelCauseFunc
}

func (b *bounded) Write(data []byte) (int, error) {
	if len(b.data)+len(data) > remote.MaxReplyBytes {
		b.abort(fault.New(fault.Agent, "the agent wrote more than %d MiB in one turn", remote.MaxReplyBytes>>20))
	} else {
		b.data = append(b.data, data...)
	}
	return len(data), nil
}
