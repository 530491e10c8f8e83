package engine

import (
	"testing"

	"github.com/wasmeval/wasmeval/engine/config"
)

func TestSkipIsSpecialOnlyAsAJudge(t *testing.T) {
	options := Options{Request: config.Request{Agents: []string{config.SkipJudge}, Judge: config.SkipJudge}}.withDefaults()
	checks := subjectChecks(&config.Setup{}, options)
	if len(checks) != 1 || checks[0].subject != "agent skip" {
		t.Fatalf("got %v", checks)
	}
	if _, err := checks[0].run(t.Context()); err == nil {
		t.Error("an agent that does not exist was found to work")
	}
}
