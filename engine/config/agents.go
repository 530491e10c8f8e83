package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/agent/coding"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const specsHint = "echo, demo, recorded:FILE, openai:MODEL, responses:MODEL, anthropic:MODEL, a URL, exec:COMMAND, ai-sdk:URL, node:FILE, claude-code or codex"

// AgentSource says how to make an agent.
type AgentSource struct {
	agent.Config
	// Dir is where the agent's relative paths start.
	Dir    string
	Custom agent.Agent
}

// ModelName returns the model that the agent will use, or "".
func (s AgentSource) ModelName() string {
	if coding.Handles(s.Spec) {
		return coding.ModelName(s.Config)
	}
	return s.Config.ModelName()
}

func isAgentSpec(spec string) bool { return agent.Handles(spec) || coding.Handles(spec) }

func unknownAgent(word string, names []string) error {
	kind, rest, hasRest := strings.Cut(word, ":")
	err := fault.New(fault.Usage, "%q is not an agent", agent.SafeSpec(word))
	choices := append(names, "echo", "demo", "claude-code", "codex")
	if hasRest && rest != "" {
		choices = []string{"recorded", "openai", "responses", "anthropic", "exec", "ai-sdk", "node", "http", "https"}
	}
	if near := fault.DidYouMean(kind, choices); near != "" {
		return err.WithHint("%s", near)
	}
	if meant := meantSpec(agent.SafeSpec(word)); meant != "" {
		return err.WithHint("did you mean %q?", meant)
	}
	return err.WithHint("give %s, or a name from a trusted %s", specsHint, FileName)
}

// meantSpec completes an address, a model or a script that was given without its kind.
func meantSpec(word string) string {
	for _, guess := range [][2]string{
		{`^((localhost|[\w.-]+:\d+)(/.*)?)$`, "http://$1"},
		{`^(openai|anthropic)/(.+)$`, "$1:$2"},
		{`^(gpt-.+|o\d.*)$`, "openai:$1"},
		{`^(claude-.+)$`, "anthropic:$1"},
		{`^(\S+\.py)$`, "exec:python3 $1"},
		{`^(\S+\.m?[jt]s)$`, "node:$1"},
		{`^(\S+\.(jsonl?|csv))$`, "recorded:$1"},
	} {
		if pattern := regexp.MustCompile(guess[0]); pattern.MatchString(word) {
			return pattern.ReplaceAllString(word, guess[1])
		}
	}
	return ""
}

// FindAgent looks up a name or a spec. Relative paths in a spec start at dir.
func (c *Config) FindAgent(word, dir string) (AgentSource, error) {
	if named, found := c.Agents[word]; found {
		return AgentSource{Config: named, Dir: c.Dir}, nil
	}
	if !isAgentSpec(word) {
		return AgentSource{}, unknownAgent(word, slices.Sorted(maps.Keys(c.Agents)))
	}
	return AgentSource{Config: agent.Config{Spec: word}, Dir: dir}, nil
}

func (c *Config) resolveAgents(setup *Setup, request Request, experiment Experiment, manifest *pack.Manifest, dir string) error {
	words := request.Agents
	if len(words) == 0 {
		words, dir = experiment.Agents, c.Dir
	}
	if len(words) == 0 {
		var err error
		if words, err = c.agentsOfEvals(setup.Selection, manifest); err != nil {
			return err
		}
		setup.AgentPerEval = len(words) > 1
	}
	models, flagSets := experiment.Models, experiment.Flags
	if len(models) == 0 || request.Model != "" {
		models = []string{request.Model}
	}
	if len(flagSets) == 0 {
		flagSets = []map[string]any{nil}
	}
	for _, word := range words {
		base := AgentSource{Custom: request.Custom[word]}
		if base.Custom == nil {
			var err error
			if base, err = c.FindAgent(word, dir); err != nil {
				return err
			}
		}
		for _, model := range models {
			for _, flags := range flagSets {
				source, name := base, agent.SafeSpec(word)
				source.Model = cmp.Or(model, base.Model)
				source.ReasoningEffort = cmp.Or(request.ReasoningEffort, experiment.ReasoningEffort, base.ReasoningEffort)
				source.Flags = overlay(base.Flags, flags, request.Flags)
				// Evals find their agent by its plain name.
				renamed := len(models) > 1 || base.IsModel() && base.ModelName() != source.ModelName()
				if renamed && !setup.AgentPerEval {
					name += "@" + model
				}
				if len(flagSets) > 1 {
					name += describeFlags(flags)
				}
				if err := setup.addAgent(name, source); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// agentsOfEvals lists the agents that the evals choose. If some choose none, the default comes first.
func (c *Config) agentsOfEvals(selection plan.Selection, manifest *pack.Manifest) (words []string, err error) {
	selected, err := plan.New(&manifest.Listing, selection, 1, 1, plan.Shard{})
	if err != nil {
		return nil, err
	}
	for entry := range selected.Entries() {
		word := cmp.Or(entry.Agent, c.Agent)
		switch {
		case word == "" && len(c.Agents) > 0:
			return nil, fault.New(fault.Usage, "no agent was given").
				WithHint("give --agent, or set `agent` in the config, to one of: %s", strings.Join(slices.Sorted(maps.Keys(c.Agents)), ", "))
		case word == "":
			return nil, fault.New(fault.Usage, "no agent was given").
				WithHint("try --agent echo, or give --agent any of %s", specsHint)
		case word != c.Agent && !c.Agents[word].Selectable:
			return nil, fault.New(fault.Denied, "eval %s asks for the agent %q, which the config does not offer", entry.ID, word).
				WithHint("choose one with --agent, or define it in a trusted %s with `selectable: true`", FileName)
		case slices.Contains(words, word):
		case word == c.Agent:
			words = slices.Insert(words, 0, word)
		default:
			words = append(words, word)
		}
	}
	return words, nil
}

func (s *Setup) addAgent(name string, source AgentSource) error {
	for _, flag := range slices.Sorted(maps.Keys(source.Flags)) {
		if holdsCredential(flag, source.Flags[flag]) {
			return fault.New(fault.Usage, "the flag %s looks like a credential, and flags go to the pack and into the run folder", flag).
				WithHint("give the agent its key in an environment variable; if this is no key, rename the flag")
		}
	}
	unique := name
	for copies := 2; slices.ContainsFunc(s.Agents, func(other store.Subject) bool { return other.Name == unique }); copies++ {
		unique = fmt.Sprintf("%s#%d", name, copies)
	}
	public := source.Config
	public.Spec, public.BaseURL = agent.SafeSpec(public.Spec), agent.SafeSpec(public.BaseURL)
	// These may hold keys, or change how fast the agent answers but not what.
	public.Headers, public.StallTimeout, public.Processes = nil, "", 0
	mark, err := fingerprint(public, source.definingFile())
	if err != nil {
		return fault.Within("agent "+unique, err)
	}
	s.AgentSources = append(s.AgentSources, source)
	s.Agents = append(s.Agents, store.Subject{
		Name: unique, Spec: public.Spec, Model: source.ModelName(), ReasoningEffort: source.ReasoningEffort, Flags: source.Flags, Fingerprint: mark,
	})
	return nil
}

// definingFile is the file that is the agent, if there is one.
func (s AgentSource) definingFile() string {
	kind, file, _ := strings.Cut(s.Spec, ":")
	if kind != "recorded" && kind != "node" {
		return ""
	}
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(s.Dir, file)
}

// fingerprint leaves a missing file for the agent to report, and a pipe for it to read.
func fingerprint(settings any, file string) (string, error) {
	encoded, err := wire.Marshal(settings)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	hash.Write(encoded)
	if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
		contents, err := os.Open(file)
		if err != nil {
			return "", err
		}
		defer contents.Close()
		if _, err := io.Copy(hash, contents); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:16]), nil
}
