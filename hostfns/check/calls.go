package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

// quantity is how many calls or events an assertion wants: an exact number, or some.
type quantity int

const some quantity = -1

func (a *Scoped) wantedCount() quantity {
	switch {
	case a.Assertion == "notCalledTool" || a.Assertion == "notEvent":
		return 0
	case a.Match != nil && a.Match.Count != nil:
		return quantity(*a.Match.Count)
	}
	return some
}

func (q quantity) allows(count int) bool { return int(q) == count || q == some && count > 0 }

func (q quantity) describe(thing string) string {
	switch q {
	case some:
		return "at least 1 " + thing
	case 0:
		return "no " + thing
	case 1:
		return "exactly 1 " + thing
	}
	return fmt.Sprintf("exactly %d %ss", q, thing)
}

func (c *Call) isNamed(name string) bool {
	return c.OriginalName == name || !c.subagent && c.Name == name
}

func (c *Call) describe() string {
	argument := string(c.Input[:min(len(c.Input), shownLabel+1)])
	if len(argument) > shownLabel {
		argument = argument[:runeStart(argument, shownLabel)] + "…"
	}
	argument = cmp.Or(argument, Shorten(c.remoteURL, shownLabel))
	return fmt.Sprintf("%s(%s) %s", Shorten(cmp.Or(c.OriginalName, c.Name), shownLabel), argument, c.Status)
}

func missedCalls(expected string, seen []*Call) Score {
	return Score{Expected: expected, Actual: list(seen, "no calls", (*Call).describe)}
}

func (s *Scorer) assertCalls(a *Scoped, scope Scope) Score {
	calls := s.calls(scope, a.Assertion == "calledSubagent")
	switch a.Assertion {
	case "toolOrder":
		if !isSubsequence(a.Names, calls, (*Call).isNamed) {
			return missedCalls(inOrder(a.Names), calls)
		}
	case "loadedSkill":
		if !slices.ContainsFunc(calls, func(call *Call) bool { return s.loadsSkill(call, a.Subject) }) {
			return missedCalls("a call that loads the skill "+showText(a.Subject), calls)
		}
	case "usedNoTools":
		if len(calls) > 0 {
			return missedCalls("no tool calls", calls)
		}
		s.requireObservability(a, scope)
	case "maxToolCalls":
		if float64(len(calls)) > *a.Limit {
			missed := missedCalls("at most "+formatNumber(*a.Limit)+" tool calls", calls)
			missed.Actual = fmt.Sprintf("%d: %s", len(calls), missed.Actual)
			return missed
		}
		s.requireObservability(a, scope)
	case "noFailedActions":
		if failed := failedCalls(append(calls, s.calls(scope, true)...)); len(failed) > 0 {
			return missedCalls("no failed calls", failed)
		}
		s.requireObservability(a, scope)
	default:
		return s.countCalls(a, scope, calls)
	}
	return scoreOf(true)
}

func failedCalls(calls []*Call) []*Call {
	return slices.DeleteFunc(calls, func(call *Call) bool { return call.Status != transcript.Failed })
}

func (s *Scorer) countCalls(a *Scoped, scope Scope, calls []*Call) Score {
	match := a.Match
	if match == nil {
		match = &Match{}
	}
	var named, matching []*Call
	for _, call := range calls {
		if s.spend(len(a.Subject)) && call.isNamed(a.Subject) {
			if named = append(named, call); s.callMatches(match, call) {
				matching = append(matching, call)
			}
		}
	}
	wanted := a.wantedCount()
	if wanted.allows(len(matching)) {
		if wanted == 0 {
			s.requireObservability(a, scope)
		}
		return scoreOf(true)
	}
	expected := wanted.describe("call") + " to " + Shorten(a.Subject, shownLabel) + match.describe()
	// Show the calls that come nearest to what was asked about.
	switch {
	case len(matching) > 0:
		calls = matching
	case len(named) > 0:
		calls = named
	}
	missed := missedCalls(expected, calls)
	if len(named) > 0 {
		missed.Detail = fmt.Sprintf("%d of %d calls by that name matched", len(matching), len(named))
	}
	return missed
}

func (s *Scorer) callMatches(match *Match, call *Call) bool {
	if match.Status != "" && match.Status != call.Status || !s.matchesText(&match.RemoteURL, call.remoteURL) {
		return false
	}
	asksNothing := !match.Input.Defined() || match.Input.kind == object && len(match.Input.items) == 0
	return asksNothing || s.matches(&match.Input, s.Parse(call.Input))
}

func (m *Match) describe() string {
	var described string
	if m.Input.Defined() {
		described += " with input " + show(&m.Input)
	}
	if m.RemoteURL.Defined() {
		described += " at " + show(&m.RemoteURL)
	}
	if m.Status != "" {
		described += ", " + string(m.Status)
	}
	return described
}

func (s *Scorer) loadsSkill(call *Call, skill string) bool {
	if !call.isNamed("load_skill") && !call.isNamed("Skill") {
		return false
	}
	// Claude Code has called the key both "skill" and "command".
	input := s.Parse(call.Input)
	return input.member("skill").text == skill || call.isNamed("Skill") && input.member("command").text == skill
}

func (s *Scorer) noFailedShellCommands(a *Scoped, sessions []Scope) Score {
	var all Scope
	var failed []*Call
	for _, session := range sessions {
		all.Turns = append(all.Turns, session.Turns...)
		for _, call := range failedCalls(s.ToolCalls(session)) {
			// An agent that gives no canonical names must not pass for that reason.
			if call.Name == transcript.Shell || call.Name == transcript.UnknownTool && transcript.CanonicalTool(Shorten(call.OriginalName, shownLabel)) == transcript.Shell {
				failed = append(failed, call)
			}
		}
	}
	if len(failed) > 0 {
		return missedCalls("no failed shell commands", failed)
	}
	s.requireObservability(a, all)
	return scoreOf(true)
}

// requireObservability keeps an assertion from passing on calls that went unreported.
func (s *Scorer) requireObservability(a *Scoped, scope Scope) {
	if len(scope.Turns) == 0 {
		s.fail(fault.New(fault.Guest, "%s cannot be measured: nothing was sent in its session", a.Name()).
			WithHint("assert on the session that was used"))
	}
	if slices.ContainsFunc(scope.Turns, func(turn *Turn) bool { return !turn.ToolObservability }) {
		s.fail(fault.New(fault.Agent, "%s cannot be measured: the agent does not declare that it reports every tool call", a.Name()).
			WithHint("set toolObservability: true in the agent's config, or on each turn that it returns"))
	}
}
