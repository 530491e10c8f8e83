package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// Scoped is an assertion on a session, a turn or the sandbox. docs/abi.md lists the keys of each.
type Scoped struct {
	Assertion string   `json:"assertion"`
	Subject   string   `json:"name"`
	Names     []string `json:"names"`
	Pattern   *Value   `json:"pattern"`
	Match     *Match   `json:"match"`
	Limit     *float64 `json:"limit"`
}

// Match narrows the calls or events that an assertion counts.
type Match struct {
	Input     Value             `json:"input"`
	RemoteURL Value             `json:"remoteUrl"`
	Count     *int              `json:"count"`
	Status    transcript.Status `json:"status"`
}

// Evidence is what a scoped assertion is scored on.
type Evidence struct {
	Scope Scope
	// Sessions is every session, for an assertion that SeesAllSessions.
	Sessions []Scope
	// Changes is the sandbox's diff, for an assertion that SeesSandbox.
	Changes []record.Change
}

// SeesSandbox reports whether the assertion is about the sandbox's diff.
func (a *Scoped) SeesSandbox() bool {
	return a.Assertion == "fileChanged" || a.Assertion == "fileDeleted" || a.Assertion == "notInDiff"
}

// SeesAllSessions reports whether the assertion looks beyond its own session.
func (a *Scoped) SeesAllSessions() bool { return a.Assertion == "noFailedShellCommands" }

// Name is what a record calls the assertion.
func (a *Scoped) Name() string {
	argument := a.Subject
	if a.Limit != nil {
		argument = formatNumber(*a.Limit)
	} else if a.Names != nil {
		argument = strings.Join(a.Names, ", ")
	}
	if argument == "" {
		return a.Assertion
	}
	return a.Assertion + "(" + Shorten(argument, shownLabel) + ")"
}

func formatNumber(n float64) string { return strconv.FormatFloat(n, 'g', 12, 64) }

// PrepareScoped checks an assertion as the guest sent it, and readies it for Assert.
func (s *Scorer) PrepareScoped(a *Scoped) {
	var needs string
	var matchKeys []string
	switch a.Assertion {
	case "succeeded", "parked", "usedNoTools", "noFailedActions", "noFailedShellCommands", "toolOrder":
	case "messageIncludes", "notInDiff", "eventsSatisfy":
		needs = "pattern"
	case "calledTool":
		needs, matchKeys = "name", []string{"input", "count", "status"}
	case "notCalledTool":
		needs, matchKeys = "name", []string{"input", "status"}
	case "calledSubagent":
		needs, matchKeys = "name", []string{"remoteUrl", "count", "status"}
	case "loadedSkill", "fileChanged", "fileDeleted":
		needs = "name"
	case "event":
		matchKeys = []string{"count"}
		s.prepareEventTypes(a.Subject)
	case "notEvent":
		s.prepareEventTypes(a.Subject)
	case "eventOrder":
		s.prepareEventTypes(a.Names...)
	case "maxToolCalls", "maxTokens", "maxCost", "maxDuration":
		needs = "limit"
	default:
		s.fail(Unknown("assertion", a.Assertion, "succeeded", "parked", "usedNoTools", "noFailedActions", "messageIncludes",
			"calledTool", "notCalledTool", "calledSubagent", "loadedSkill", "toolOrder", "eventOrder", "event", "notEvent",
			"eventsSatisfy", "maxToolCalls", "maxTokens", "maxCost", "maxDuration", "fileChanged", "fileDeleted", "notInDiff",
			"noFailedShellCommands"))
	}
	switch {
	case needs == "name" && a.Subject == "", needs == "pattern" && a.Pattern == nil, needs == "limit" && (a.Limit == nil || *a.Limit < 0):
		s.refuse("%s needs a valid %s", a.Assertion, needs)
	case needs == "pattern":
		s.prepareTextPattern(a.Assertion, a.Pattern)
		if a.Assertion == "eventsSatisfy" && a.Pattern.kind != predicate {
			s.refuse("eventsSatisfy needs a predicate")
		}
	}
	if a.Match != nil {
		s.prepareMatch(a.Assertion, a.Match, matchKeys)
	}
}

func (s *Scorer) prepareEventTypes(names ...string) {
	for i := 0; i < len(names) && s.err == nil; i++ {
		if err := transcript.EventType(names[i]).Validate(); err != nil {
			s.refuse("%w", err)
		}
	}
}

func (s *Scorer) prepareMatch(assertion string, match *Match, allowed []string) {
	given := [...]bool{match.Input.Defined(), match.RemoteURL.Defined(), match.Count != nil, match.Status != ""}
	for i, key := range [...]string{"input", "remoteUrl", "count", "status"} {
		if given[i] && !slices.Contains(allowed, key) {
			s.refuse("%s cannot match on %s", assertion, key)
		}
	}
	if match.Count != nil && *match.Count < 0 {
		s.refuse("%s needs a count of 0 or more", assertion)
	}
	if statuses := []string{"completed", "failed", "rejected", "pending"}; given[3] && !slices.Contains(statuses, string(match.Status)) {
		s.fail(Unknown("status", string(match.Status), statuses...))
	}
	s.preparePattern(&match.Input)
	if match.RemoteURL.Defined() {
		s.prepareTextPattern("remoteUrl", &match.RemoteURL)
	}
}

// Assert scores a prepared assertion.
func (s *Scorer) Assert(a *Scoped, on Evidence) Score {
	if !s.spend((1 + len(on.Scope.Turns) + len(on.Sessions)) * fuelPerStep) {
		return Score{}
	}
	var score Score
	switch a.Assertion {
	case "succeeded":
		score = Succeeded(on.Scope)
	case "parked":
		score = parked(on.Scope)
	case "messageIncludes":
		score = s.messageIncludes(a.Pattern, on.Scope)
	case "event", "notEvent", "eventOrder", "eventsSatisfy":
		score = s.assertEvents(a, on.Scope)
	case "maxTokens", "maxCost", "maxDuration":
		score = s.assertSpend(a, on.Scope)
	case "fileChanged", "fileDeleted", "notInDiff":
		score = s.assertDiff(a, on.Changes)
	case "noFailedShellCommands":
		score = s.noFailedShellCommands(a, on.Sessions)
	default:
		score = s.assertCalls(a, on.Scope)
	}
	score.Own = s.asked > 0
	return score
}

const noTurn = "nothing was sent"

// Succeeded needs a turn, none that failed, and a last one that completed.
func Succeeded(scope Scope) Score {
	missed := Score{Expected: "a completed turn", Actual: noTurn}
	for i, turn := range scope.Turns {
		if turn.Status == transcript.Failed {
			missed.Actual, missed.Detail = "a failed turn", Shorten(turn.Failure(), shownDetail)
			if len(scope.Turns) > 1 {
				missed.Actual = fmt.Sprintf("turn %d of %d failed", i+1, len(scope.Turns))
			}
			return missed
		}
		missed.Actual = "the agent is waiting for input"
	}
	if scope.endsAs(transcript.Completed) {
		return scoreOf(true)
	}
	return missed
}

func (c Scope) endsAs(status transcript.Status) bool {
	return len(c.Turns) > 0 && c.Turns[len(c.Turns)-1].Status == status
}

func parked(scope Scope) Score {
	if scope.endsAs(transcript.Waiting) {
		return scoreOf(true)
	}
	missed := Score{Expected: "a turn that waits for input", Actual: noTurn}
	if len(scope.Turns) > 0 {
		missed.Actual = "a " + string(scope.Turns[len(scope.Turns)-1].Status) + " turn"
	}
	return missed
}

func (s *Scorer) messageIncludes(pattern *Value, scope Scope) Score {
	var messages []string
	for _, turn := range scope.Turns {
		for _, message := range turn.messages {
			if !s.spend(fuelPerStep + len(message)) {
				return Score{}
			}
			messages = append(messages, message)
		}
	}
	joined := strings.Join(messages, "\n")
	if s.contains(pattern, joined) {
		return scoreOf(true)
	}
	return Score{Expected: "a message that includes " + show(pattern), Actual: showText(joined)}
}

func (s *Scorer) assertEvents(a *Scoped, scope Scope) Score {
	events := s.Events(scope)
	var met bool
	var expected string
	switch a.Assertion {
	case "eventsSatisfy":
		met, expected = s.askAboutEvents(a.Pattern, events), "events that satisfy the predicate"
	case "eventOrder":
		met = isSubsequence(a.Names, events, func(event *transcript.Event, name string) bool { return string(event.Type) == name })
		expected = inOrder(a.Names)
	default:
		count := 0
		for _, event := range events {
			if string(event.Type) == a.Subject {
				count++
			}
		}
		wanted := a.wantedCount()
		met, expected = wanted.allows(count), wanted.describe(a.Subject+" event")
		if met && count == 0 && isCallEvent(transcript.EventType(a.Subject)) {
			s.requireObservability(a, scope)
		}
	}
	if met {
		return scoreOf(true)
	}
	return Score{Expected: expected, Actual: list(events, "no events", func(event *transcript.Event) string { return string(event.Type) })}
}

func (s *Scorer) askAboutEvents(asked *Value, events []*transcript.Event) bool {
	if s.answers != nil {
		return s.ask(asked, nil)
	}
	json, err := wire.Marshal(events)
	s.fail(err)
	return s.ask(asked, json)
}

func (s *Scorer) assertSpend(a *Scoped, scope Scope) Score {
	var total float64
	for i, turn := range scope.Turns {
		switch usage := turn.Usage; {
		case a.Assertion == "maxDuration":
			total += turn.DurationMs
		case usage == nil:
			s.fail(fault.New(fault.Agent, "%s cannot be measured: turn %d reported no usage", a.Name(), i+1).
				WithHint("have the agent return usage with each turn"))
		case a.Assertion == "maxTokens":
			total += float64(usage.InputTokens + usage.OutputTokens)
		case usage.CostUSD == nil:
			s.fail(fault.New(fault.Agent, "%s cannot be measured: the cost of turn %d is unknown", a.Name(), i+1).
				WithHint("add the model to prices in wasmeval.yaml, or have the agent return usage.costUSD"))
		default:
			total += *usage.CostUSD
		}
	}
	// Compare what is shown, so that 0.1 + 0.2 is within a limit of 0.3.
	shown := formatNumber(total)
	if rounded, _ := strconv.ParseFloat(shown, 64); min(rounded, total) <= *a.Limit {
		return scoreOf(true)
	}
	unit := map[string]string{"maxTokens": " tokens", "maxCost": " USD", "maxDuration": " ms"}[a.Assertion]
	return Score{Expected: "at most " + formatNumber(*a.Limit) + unit, Actual: shown + unit}
}

func (s *Scorer) assertDiff(a *Scoped, changes []record.Change) Score {
	if !s.spend(len(changes) * fuelPerStep) {
		return Score{}
	}
	if a.Assertion == "notInDiff" {
		return s.notInDiff(a.Pattern, changes)
	}
	deleted, wanted := a.Assertion == "fileDeleted", strings.TrimPrefix(a.Subject, "./")
	if slices.ContainsFunc(changes, func(c record.Change) bool { return c.Path == wanted && (c.Kind == record.Deleted) == deleted }) {
		return scoreOf(true)
	}
	expected := " added or modified"
	if deleted {
		expected = " deleted"
	}
	return Score{
		Expected: Shorten(wanted, shownLabel) + expected,
		Actual:   list(changes, "no changes", func(c record.Change) string { return Shorten(c.Path, shownLabel) + " " + c.Kind }),
	}
}

func (s *Scorer) notInDiff(pattern *Value, changes []record.Change) Score {
	var found []string
	var unread string
	for _, change := range changes {
		inPath := s.contains(pattern, change.Path)
		inContent := change.Kind != record.Deleted && change.Omitted != record.OmittedTooLarge && s.contains(pattern, change.After)
		if inPath || inContent {
			found = append(found, Shorten(change.Path, shownLabel))
		}
		if change.Kind != record.Deleted && change.Omitted == record.OmittedTooLarge {
			unread = change.Path
		}
	}
	if len(found) > 0 {
		return Score{Expected: "a diff without " + show(pattern), Actual: "found in " + list(found, "", strings.Clone)}
	}
	if unread != "" {
		s.fail(fault.New(fault.Sandbox, "notInDiff cannot be measured: %.200q changed, and is too large to read", unread))
	}
	return scoreOf(true)
}

// list describes the first few items.
func list[T any](items []T, none string, describe func(T) string) string {
	if len(items) == 0 {
		return none
	}
	written := describe(items[0])
	for i, item := range items[1:] {
		if len(written) > shownValue {
			return fmt.Sprintf("%s and %d more", written, len(items)-1-i)
		}
		written += ", " + describe(item)
	}
	return written
}

func isSubsequence[T any](names []string, items []T, is func(T, string) bool) bool {
	for _, item := range items {
		if len(names) > 0 && is(item, names[0]) {
			names = names[1:]
		}
	}
	return len(names) == 0
}

func inOrder(names []string) string {
	return "in this order: " + Shorten(strings.Join(names, ", "), shownValue)
}
