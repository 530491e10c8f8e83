package agent

import (
	"cmp"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/secret"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/spend"
)

// DefaultRetries is how often a failed request is sent again, unless the operator says otherwise.
const DefaultRetries = 4

// Config is an agent as the operator describes it.
type Config struct {
	Spec            string         `json:"spec" jsonschema:"echo, demo, recorded:FILE, openai:MODEL, responses:MODEL, anthropic:MODEL, a URL, exec:COMMAND, ai-sdk:URL, node:FILE, claude-code or codex"`
	Model           string         `json:"model,omitempty" jsonschema:"The model to use, in place of any in the spec"`
	ReasoningEffort string         `json:"reasoningEffort,omitempty" jsonschema:"How hard the model should think, such as low, medium or high"`
	Flags           map[string]any `json:"flags,omitempty" jsonschema:"Values that evals and your own agents can read"`
	System          string         `json:"system,omitempty" jsonschema:"The system prompt"`

	BaseURL   string            `json:"baseUrl,omitempty" jsonschema:"Where a model API is served. Only the key named by apiKeyEnv is sent there"`
	APIKeyEnv string            `json:"apiKeyEnv,omitempty" jsonschema:"The environment variable that holds the key"`
	Headers   map[string]string `json:"headers,omitempty" jsonschema:"Extra HTTP headers. ${NAME} stands for an environment variable"`

	Tools           []Tool         `json:"tools,omitempty" jsonschema:"Functions that the model may call"`
	Temperature     *float64       `json:"temperature,omitzero" jsonschema:"The sampling temperature"`
	TopP            *float64       `json:"topP,omitzero" jsonschema:"The nucleus sampling threshold"`
	MaxOutputTokens int64          `json:"maxOutputTokens,omitzero" jsonschema:"The most tokens in one reply, reasoning included"`
	Params          map[string]any `json:"params,omitempty" jsonschema:"Further fields for each request body, sent as they are"`
	Stream          bool           `json:"stream,omitzero" jsonschema:"Ask a model API to stream its replies"`

	StallTimeout string `json:"stallTimeout,omitempty" jsonschema:"The longest silence to bear from a server, such as 5m. By default it adapts to the server"`
	Idempotent   bool   `json:"idempotent,omitzero" jsonschema:"Sending a turn twice is harmless, so any failed request may be retried"`
	Processes    int    `json:"processes,omitzero" jsonschema:"The most copies of an exec: command to run. By default, the run's concurrency"`

	Selectable        bool `json:"selectable,omitzero" jsonschema:"Evals may choose this agent by name"`
	ToolObservability bool `json:"toolObservability,omitzero" jsonschema:"The agent's turns show every tool call that it makes"`
}

// Tool is a function that a model may call.
type Tool struct {
	Name        string         `json:"name" jsonschema:"The function's name"`
	Description string         `json:"description,omitempty" jsonschema:"What the function does, for the model"`
	Parameters  map[string]any `json:"parameters,omitempty" jsonschema:"A JSON Schema for its input"`
	Result      any            `json:"result,omitzero" jsonschema:"What every call returns. Without it, a call ends the turn and stays pending"`
}

// Env is what a run offers to its agents and judges.
type Env struct {
	Getenv func(string) string
	// Environ is the environment of the programs that agents start.
	Environ []string
	// Dir is where relative paths start, and where programs run.
	Dir      string
	CacheDir string
	Ledger   *spend.Ledger
	// Retries is how often a failed request is sent again. 0 means never.
	Retries     int
	Concurrency int
	Grants      limits.Grants
	// Stderr, if set, gets what agents' programs write to standard error, a line
	// at a time and without keys. It must be safe for concurrent use.
	Stderr io.Writer
}

func (e Env) withDefaults() Env {
	if e.Getenv == nil {
		e.Getenv = func(string) string { return "" }
	}
	if e.Ledger == nil {
		e.Ledger = spend.NewLedger(spend.Options{})
	}
	return e
}

func (e Env) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(e.Dir, name)
}

// split returns a spec's kind and what follows it. A URL is its own argument.
func (c Config) split() (kind, argument string) {
	kind, argument, _ = strings.Cut(c.Spec, ":")
	if kind == "http" || kind == "https" {
		return "http", c.Spec
	}
	return kind, argument
}

// IsModel reports whether the spec names a model API.
func (c Config) IsModel() bool {
	kind, _ := c.split()
	return kind == "openai" || kind == "responses" || kind == "anthropic"
}

// ModelName returns the model that the agent will use, or "".
func (c Config) ModelName() string {
	if _, model := c.split(); c.IsModel() {
		return cmp.Or(c.Model, model)
	}
	return c.Model
}

// ParseStallTimeout returns 0 if none is set.
func (c Config) ParseStallTimeout() (time.Duration, error) {
	if c.StallTimeout == "" {
		return 0, nil
	}
	timeout, err := time.ParseDuration(c.StallTimeout)
	if err != nil || timeout <= 0 {
		return 0, fault.New(fault.Usage, "stallTimeout is %q", c.StallTimeout).WithHint("give a duration such as 90s or 10m")
	}
	return timeout, nil
}

// RefuseForeignSettings keeps a setting from being ignored in silence. Of those that
// only some kinds of agent have, applicable lists this kind's, with spaces between.
func (c Config) RefuseForeignSettings(kind, applicable string) error {
	for _, setting := range []struct {
		name  string
		given bool
	}{
		{"system", c.System != ""}, {"baseUrl", c.BaseURL != ""}, {"apiKeyEnv", c.APIKeyEnv != ""},
		{"headers", len(c.Headers) > 0}, {"tools", len(c.Tools) > 0}, {"temperature", c.Temperature != nil},
		{"topP", c.TopP != nil}, {"maxOutputTokens", c.MaxOutputTokens != 0}, {"params", len(c.Params) > 0},
		{"stream", c.Stream}, {"stallTimeout", c.StallTimeout != ""}, {"idempotent", c.Idempotent}, {"processes", c.Processes != 0},
	} {
		if setting.given && !slices.Contains(strings.Fields(applicable), setting.name) {
			return fault.New(fault.Usage, "%s does not apply to %s agents", setting.name, kind).WithHint("remove it from the agent's config")
		}
	}
	if c.MaxOutputTokens < 0 || c.Processes < 0 {
		return fault.New(fault.Usage, "maxOutputTokens and processes cannot be negative")
	}
	return nil
}

// SafeSpec returns a spec or URL without the credentials that it may hold, to show or store.
func SafeSpec(spec string) string { return secret.Mask(spec) }
