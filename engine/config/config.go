// Package config is the operator's side of a run: wasmeval.yaml, the request
// on the command line, and which folders are trusted.
package config

import (
	_ "embed"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/wasmeval/wasmeval/engine/internal/yamlfile"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/judge"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/sandbox"
	"github.com/wasmeval/wasmeval/hostfns/spend"
)

// FileName is the config that a folder may hold.
const FileName = "wasmeval.yaml"

// Schema is the JSON Schema of wasmeval.yaml, for editors.
//
//go:embed wasmeval.schema.json
var Schema []byte

// Config is the contents of wasmeval.yaml.
type Config struct {
	Agent       string                  `json:"agent,omitempty" jsonschema:"The agent to use when none is given: a name from agents, or a spec"`
	Agents      map[string]agent.Config `json:"agents,omitempty" jsonschema:"Agents by name"`
	Judge       string                  `json:"judge,omitempty" jsonschema:"The judge to use when none is given: a name from judges, or a spec"`
	Judges      map[string]judge.Config `json:"judges,omitempty" jsonschema:"Judges by name"`
	Experiments map[string]Experiment   `json:"experiments,omitempty" jsonschema:"Comparisons to run by name, with --experiment"`

	Runs        int  `json:"runs,omitzero" jsonschema:"Attempts of each eval"`
	Strict      bool `json:"strict,omitzero" jsonschema:"Fail an attempt that misses a soft threshold"`
	Concurrency int  `json:"concurrency,omitzero" jsonschema:"Attempts in flight at once"`
	Retries     *int `json:"retries,omitzero" jsonschema:"How often a failed request is sent again"`

	Budget    float64                `json:"budget,omitzero" jsonschema:"The most that a run may spend, in USD"`
	MaxTokens int64                  `json:"maxTokens,omitzero" jsonschema:"The most tokens that a run may use"`
	Prices    map[string]spend.Price `json:"prices,omitempty" jsonschema:"Prices by model, or by provider/*"`
	Limits    limits.Written         `json:"limits,omitempty" jsonschema:"Limits on each attempt, such as fuel: 5e10, memory: 512MiB or timeout: 90s"`

	Allow     limits.Grants  `json:"allow,omitempty" jsonschema:"Capabilities granted to packs: sandbox, network"`
	Sandbox   sandbox.Config `json:"sandbox,omitzero" jsonschema:"Where sandbox commands run"`
	Keys      []string       `json:"keys,omitempty" jsonschema:"Public keys. If there are any, a pack must be signed by one of them"`
	Reporters []Reporter     `json:"reporters,omitempty" jsonschema:"Reports to write after every run"`

	// Dir is where relative paths in the config start.
	Dir string `json:"-"`
}

// Experiment is agents × models × flags × runs.
type Experiment struct {
	Description     string           `json:"description,omitempty" jsonschema:"What the experiment is for"`
	Agents          []string         `json:"agents" jsonschema:"Names from agents, or specs"`
	Models          []string         `json:"models,omitempty" jsonschema:"Each agent is run with each of these models"`
	Flags           []map[string]any `json:"flags,omitempty" jsonschema:"Each agent and model is run with each of these sets of flags"`
	ReasoningEffort string           `json:"reasoningEffort,omitempty" jsonschema:"How hard the models should think"`
	Runs            int              `json:"runs,omitzero" jsonschema:"Attempts of each eval"`
	EarlyExit       bool             `json:"earlyExit,omitzero" jsonschema:"Stop an eval's attempts at the first that passes"`
	Evals           []string         `json:"evals,omitempty" jsonschema:"Ids or prefixes to run when the command names none"`
	Tags            []string         `json:"tags,omitempty" jsonschema:"Tags that an eval must have"`
}

// Reporter is a report on a whole run.
type Reporter struct {
	Kind string `json:"kind" jsonschema:"junit, json, csv, markdown, github or console"`
	Path string `json:"path,omitempty" jsonschema:"The file to write, relative to the config. By default it goes under reports/ in the run folder"`
}

// Load reads a config that the operator vouches for.
func Load(path string) (*Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.New(fault.Usage, "reading the config: %w", err)
	}
	return parse(path, data)
}

func parse(path string, data []byte) (*Config, error) {
	config := &Config{}
	if err := yamlfile.Decode(path, data, config); err != nil {
		return nil, err
	}
	var err error
	if config.Dir, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return config, fault.Within(path, config.validate())
}

func (c *Config) validate() error {
	if _, err := c.Limits.Parse(); err != nil {
		return fault.Within("limits", err)
	}
	if err := c.Allow.Validate(); err != nil {
		return fault.Within("allow", err)
	}
	for _, model := range slices.Sorted(maps.Keys(c.Prices)) {
		if err := c.Prices[model].Validate(); err != nil {
			return fault.Within("prices."+model, err)
		}
	}
	for _, key := range c.Keys {
		if _, valid := pack.ParseKey(key); !valid {
			return fault.New(fault.Usage, "keys: %q is not a public key", key).WithHint("give it as `wasmeval keygen` prints it: ed25519:…")
		}
	}
	for _, reporter := range c.Reporters {
		if !slices.Contains(report.Kinds(), reporter.Kind) {
			return fault.New(fault.Usage, "reporters: there is no kind %q", reporter.Kind).WithHint("%s", fault.Suggest(reporter.Kind, report.Kinds()))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Agents)) {
		if c.Agents[name].Spec == "" {
			return fault.New(fault.Usage, "agents.%s has no spec", name).WithHint("give one of %s", specsHint)
		}
		if !isAgentSpec(c.Agents[name].Spec) {
			return fault.Within("agents."+name+".spec", unknownAgent(c.Agents[name].Spec, nil))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Experiments)) {
		if len(c.Experiments[name].Agents) == 0 {
			return fault.New(fault.Usage, "experiments.%s has no agents", name).WithHint("list them, as in agents: [openai:gpt-5-mini]")
		}
	}
	return nil
}
