package engine

import (
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/hostfns/agent/coding"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

// Permitted refuses a run that lacks a required signature, or a grant that its evals or agents need.
func (p *Preview) Permitted(loaded *pack.Pack) error {
	if len(p.Setup.Keys) > 0 {
		if err := loaded.RequireSigner(p.Setup.Keys); err != nil {
			return err
		}
	}
	var lacking []string
	var who string
	need := func(capability limits.Capability, by string) {
		if !p.Header.Grants.Has(capability) && !slices.Contains(lacking, string(capability)) {
			lacking, who = append(lacking, string(capability)), by
		}
	}
	for entry := range p.Plan.Entries() {
		for _, needed := range loaded.Manifest.Needs(entry) {
			if needed != pack.NeedsJudge {
				need(limits.Capability(needed), "eval "+entry.ID)
			}
		}
	}
	for i, subject := range p.Setup.AgentSources {
		if coding.Handles(subject.Spec) {
			need(limits.AllowSandbox, "agent "+p.Header.Agents[i].Name)
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	return fault.New(fault.Denied, "%s needs the %s capability, which was not granted", who, lacking[len(lacking)-1]).
		WithHint("grant it with --allow %s", strings.Join(lacking, " --allow "))
}
