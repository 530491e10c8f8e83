package agent

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/secret"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

// backend is one kind of agent.
type backend interface {
	Agent
	// check finds out, as cheaply and harmlessly as it can, whether the agent works.
	check(context.Context) error
}

// setup is what a backend is made from.
type setup struct {
	Config
	env      Env
	argument string
	// secrets grows as the backend finds keys.
	secrets secret.Set
}

type kind struct {
	name string
	// argument names what follows the colon, if anything does.
	argument string
	// settings lists what applies to this kind, of the settings that only some have.
	settings string
	// transparent kinds always show every tool call.
	transparent bool
	open        func(*setup) (backend, error)
}

const (
	httpSettings  = "apiKeyEnv headers stallTimeout idempotent params system"
	modelSettings = httpSettings + " baseUrl tools temperature topP maxOutputTokens stream"
)

var kinds = []kind{
	{"echo", "", "", true, openEcho},
	{"demo", "", "", true, openDemo},
	{"recorded", "FILE", "", true, openRecorded},
	{"openai", "MODEL", modelSettings, true, openChat},
	{"responses", "MODEL", modelSettings, true, openResponses},
	{"anthropic", "MODEL", modelSettings, true, openAnthropic},
	{"http", "URL", httpSettings, false, openHTTP},
	{"ai-sdk", "URL", httpSettings, true, openAISDK},
	{"exec", "COMMAND", "params system processes", false, openExec},
	{"node", "FILE", "params system", false, openNode},
}

// Handles reports whether a spec is of a kind that New knows.
func Handles(spec string) bool {
	_, found := findKind(Config{Spec: spec})
	return found
}

func findKind(config Config) (kind, bool) {
	name, _ := config.split()
	for _, candidate := range kinds {
		if candidate.name == name {
			return candidate, true
		}
	}
	return kind{}, false
}

// New makes an agent. It reads files that the spec names, but sends and starts nothing.
func New(config Config, env Env) (Agent, error) {
	opened, err := open(config, env)
	if err != nil {
		return nil, err
	}
	return opened, nil
}

// Check makes an agent and finds out whether it works. A model gets one short
// prompt; an agent of the operator's own is reached or started, but gets no turn.
func Check(ctx context.Context, config Config, env Env) error {
	opened, err := open(config, env)
	if err != nil {
		return err
	}
	defer opened.Close()
	return opened.check(ctx)
}

func open(config Config, env Env) (*guarded, error) {
	name, argument := config.split()
	chosen, found := findKind(config)
	if !found {
		names := []string{"claude-code", "codex"}
		for _, known := range kinds {
			names = append(names, known.name)
		}
		return nil, fault.New(fault.Usage, "there is no kind of agent called %q", SafeSpec(name)).
			WithHint("%s (a model needs its API in front, as in openai:gpt-5-mini)", fault.Suggest(name, names))
	}
	if config.IsModel() {
		argument = config.ModelName()
	}
	switch missing := strings.TrimSpace(argument) == ""; {
	case missing && chosen.argument != "":
		return nil, fault.New(fault.Usage, "%q lacks its %s", config.Spec, chosen.argument).WithHint("write %s:%s", name, chosen.argument)
	case !missing && chosen.argument == "":
		return nil, fault.New(fault.Usage, "the %s agent takes nothing after its name", name)
	}
	if err := config.RefuseForeignSettings(chosen.name, chosen.settings); err != nil {
		return nil, err
	}
	given := &setup{Config: config, env: env.withDefaults(), argument: argument}
	opened, err := chosen.open(given)
	if err != nil {
		return nil, err
	}
	return &guarded{opened, given.secrets, chosen.transparent || config.ToolObservability}, nil
}

// guarded does what every kind needs: it hides keys and refuses malformed turns.
type guarded struct {
	backend
	secrets     secret.Set
	transparent bool
}

func (g *guarded) NewSession(options SessionOptions) Session {
	if options.ID == "" {
		options.ID = rand.Text()
	}
	return &guardedSession{g.backend.NewSession(options), g}
}

type guardedSession struct {
	Session
	agent *guarded
}

func (s *guardedSession) Send(ctx context.Context, input transcript.Input) (transcript.Turn, error) {
	turn, err := s.Session.Send(ctx, input)
	if err != nil {
		return transcript.Turn{}, err
	}
	s.agent.secrets.Turn(&turn)
	if err := turn.Validate(); err != nil {
		hidden := fault.From(err, fault.Agent)
		return transcript.Turn{}, fault.New(fault.Agent, "%s", s.agent.secrets.Text(hidden.Message)).WithHint("%s", hidden.Hint)
	}
	turn.ToolObservability = turn.ToolObservability || s.agent.transparent
	return turn, nil
}
