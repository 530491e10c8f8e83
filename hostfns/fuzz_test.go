package hostfns_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

func allScenarios() []scenario {
	return slices.Concat(outcomeScenarios, turnScenarios, toolScenarios, questionScenarios, humanScenarios, judgeScenarios, assetScenarios)
}

// FuzzCalls takes one call a line. Whatever they are, the replies are JSON and the attempt replays.
func FuzzCalls(f *testing.F) {
	for _, s := range allScenarios() {
		f.Add(strings.Join(s.steps, "\n"))
	}
	f.Add(checkValue(`{"a":[1,{"$set":[2.50,{"$date":0}]}],"b":{"$map":[[1,{"$bigint":"2"}]]}}`, `{"kind":"any","matchers":[{"kind":"closeTo","expected":1e3,"tolerance":0.1},`+
		`{"kind":"equals","expected":{"a":[1,{"$set":[]}]}},{"kind":"jsonSchema","schema":{"$defs":{"n":{"multipleOf":0.5,"anyOf":[{"$ref":"#"}]}},`+
		`"properties":{"a":{"items":{"$ref":"#/$defs/n"},"uniqueItems":true,"contains":true}},"patternProperties":{"^b":false},"unevaluatedProperties":false}}]}`, ""))
	f.Fuzz(func(t *testing.T, script string) {
		config := standardConfig()
		config.Limits = limits.Limits{limits.Fuel: 20_000_000, limits.Timeout: 20}
		var calls []string
		for line := range strings.SplitSeq(script, "\n") {
			call, _, _ := strings.Cut(line, " => ")
			if function, _, _ := splitStep(call); slices.Contains([]string{"send", "wait", "check", "judge", "asset", "log"}, function) {
				calls = append(calls, call)
			}
		}
		play(t, config, calls...)
		_, replies := execute(t.Context(), config, calls)
		for _, reply := range replies {
			if !wire.Raw(reply).IsValid(wire.Options) {
				t.Errorf("the reply %q is not JSON", reply)
			}
		}
	})
}
