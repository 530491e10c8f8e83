package config

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

var keySuffixes = []string{"_KEY", "_TOKEN", "_SECRET", "_PASSWORD"}

// Power is one thing that trusting a folder allows: a command, an endpoint or a grant.
type Power struct {
	// Text is for the operator to read.
	Text string
	// hidden is bound by the trust, but may hold a key.
	hidden string
}

// Powers lists what the folder's settings could do to the operator.
func (f *Folder) Powers() []Power {
	var powers []Power
	if f.Config != nil {
		powers = f.Config.powers()
	}
	for _, name := range slices.Sorted(maps.Keys(f.Dotenv)) {
		if slices.ContainsFunc(keySuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) }) {
			continue
		}
		power := Power{Text: dotenvFile + " sets " + name, hidden: f.Dotenv[name]}
		if strings.HasPrefix(power.hidden, "http://") || strings.HasPrefix(power.hidden, "https://") {
			power.Text += " to " + agent.SafeSpec(power.hidden)
		}
		powers = append(powers, power)
	}
	return powers
}

// powers strikes out what is known to be harmless, so that a new setting counts until it is listed here.
func (c *Config) powers() (powers []Power) {
	add := func(what string, shown, whole any) {
		// Settings that were read from JSON always make the trip back.
		text, _ := wire.Marshal(shown)
		hidden, _ := wire.Marshal(whole)
		if !slices.Contains([]string{`{}`, `""`, `{"spec":""}`}, string(hidden)) {
			powers = append(powers, Power{fmt.Sprintf("%s: %s", what, text), string(hidden)})
		}
	}
	addWord := func(what, word string) {
		if _, named := c.Agents[word]; !named {
			add(what, agent.SafeSpec(powerOfSpec(word)), powerOfSpec(word))
		}
	}
	addAgent := func(what string, source agent.Config) {
		source.Spec = powerOfSpec(source.Spec)
		source.Model, source.ReasoningEffort, source.Flags, source.System, source.Tools = "", "", nil, "", nil
		source.Temperature, source.TopP, source.MaxOutputTokens, source.Stream = nil, nil, 0, false
		source.StallTimeout, source.Processes, source.ToolObservability = "", 0, false
		shown := source
		shown.Spec, shown.BaseURL, shown.Headers = agent.SafeSpec(source.Spec), agent.SafeSpec(source.BaseURL), maskLiterals(source.Headers)
		add(what, shown, source)
	}

	addWord("agent", c.Agent)
	for _, name := range slices.Sorted(maps.Keys(c.Agents)) {
		addAgent("agent "+name, c.Agents[name])
	}
	for _, name := range slices.Sorted(maps.Keys(c.Judges)) {
		source := c.Judges[name]
		source.Spec, source.ReasoningEffort, source.Temperature, source.MaxOutputTokens, source.StallTimeout = "", "", nil, 0, ""
		shown := source
		shown.BaseURL, shown.Headers = agent.SafeSpec(source.BaseURL), maskLiterals(source.Headers)
		add("judge "+name, shown, source)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Experiments)) {
		for _, word := range c.Experiments[name].Agents {
			addWord("experiment "+name, word)
		}
	}
	rest := *c
	rest.Agent, rest.Agents, rest.Judge, rest.Judges, rest.Experiments = "", nil, "", nil, nil
	rest.Runs, rest.Strict, rest.Concurrency, rest.Retries, rest.Prices, rest.Limits = 0, false, 0, nil, nil, nil
	rest.Reporters = slices.DeleteFunc(slices.Clone(c.Reporters), func(reporter Reporter) bool { return reporter.Path == "" })
	add("settings", rest, rest)
	return powers
}

// powerOfSpec is "" for an agent that runs nothing and names no endpoint of its own.
func powerOfSpec(spec string) string {
	if spec == "echo" || spec == "demo" || (agent.Config{Spec: spec}).IsModel() {
		return ""
	}
	return spec
}

// maskLiterals shows which variables a header would send, but no key written out in it.
func maskLiterals(headers map[string]string) map[string]string {
	masked := map[string]string{}
	for name, value := range headers {
		var variables []string
		os.Expand(value, func(variable string) string {
			variables = append(variables, "${"+variable+"}")
			return ""
		})
		masked[name] = "…" + strings.Join(variables, "…")
	}
	return masked
}
