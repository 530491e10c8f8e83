package conformance

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// fuelAndLogs is what must not depend on how a run was carried out.
func (f finishedRun) fuelAndLogs() map[string]string {
	found := map[string]string{}
	for name, attempts := range f.attempts {
		for _, attempt := range attempts {
			found[name] += fmt.Sprintf("%s %d %.200q; ", attempt.Outcome, attempt.Fuel, attempt.Evidence.Log)
		}
	}
	return found
}

func TestLimitsEndOnlyTheirAttemptAndAtTheSamePoint(t *testing.T) {
	inEachLanguage(t, func(o operator, language string) {
		prefixes := []string{"limits", "state"}
		flags := []string{"--seed", "7", "--fuel", "1.5e9", "--memory", "96MiB", "--limit", "host-calls=2000"}
		want := o.runScenarios(language, prefixes, append(flags, "--concurrency", "1")...).fuelAndLogs()
		o.cache = o.TempDir()
		again := slices.Concat([]string{o.pack(language), "--agent", serve(o.T) + "/agent", "--concurrency", "64"}, prefixes, flags,
			[]string{"--model", "m1", "--reasoning-effort", "low", "--flag", "tone=dry"})
		for _, cache := range []string{"cold", "warm"} {
			if got := o.run(again...).fuelAndLogs(); !reflect.DeepEqual(got, want) {
				o.Errorf("at concurrency 64 with a %s cache:\n%v\nwant\n%v", cache, got, want)
			}
		}
	})
}

func TestDefaultLimitsStopRunaways(t *testing.T) {
	inEachLanguage(t, func(o operator, language string) { o.runScenarios(language, []string{"limits", "state"}) })
}

func TestNothingSurvivesAnAttempt(t *testing.T) {
	const runs = 5
	inEachLanguage(t, func(o operator, language string) {
		// Each line of this log comes from a different source of randomness.
		var lines []string
		for _, seed := range []string{"1", "2"} {
			finished := o.runScenarios(language, []string{"state"}, "--runs", fmt.Sprint(runs), "--concurrency", "1", "--seed", seed)
			for _, attempt := range finished.attempts["state/random"] {
				lines = append(lines, strings.Split(strings.TrimSpace(attempt.Evidence.Log), "\n")...)
			}
		}
		slices.Sort(lines)
		if distinct := len(slices.Compact(slices.Clone(lines))); distinct != len(lines) || distinct < 2*runs {
			o.Errorf("random values repeat: %q", lines)
		}
	})
}
