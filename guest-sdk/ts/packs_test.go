package ts_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

func examplePack(t *testing.T, name string) string {
	return filepath.Join(testenv.Root(t), "evals", name)
}

func TestExamplePacks(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"starter", "gsm8k", "tool-use", "approval", "extraction", "sessions"} {
		t.Run(name, func(t *testing.T) {
			folder, attempts := run(t, examplePack(t, name), "--agent", "demo", "--strict")
			allPass(t, attempts)
			if replayed := wasmeval(t, "replay", folder); replayed.exit != 0 {
				t.Errorf("replay: %+v", replayed)
			}

			// Only the starter is meant to be passed by repeating the prompt.
			_, attempts = run(t, examplePack(t, name), "--agent", "echo")
			for _, each := range attempts {
				if (each.Outcome == "passed") != (name == "starter") {
					t.Errorf("with echo, %s %s", each.ID, each.Outcome)
				}
			}
		})
	}
}

func TestGSM8KComparesNumbers(t *testing.T) {
	t.Parallel()
	cases := []struct{ answer, reply, outcome string }{
		{"5", "25", "failed"}, {"-5", "5", "failed"}, {"5", "It is -5.", "failed"}, {"5", "no idea", "failed"},
		{"5", "0.5", "failed"}, {"5", "about .5", "failed"}, {"5", "5, or perhaps 6", "failed"},
		{"1,000", "$1000.00", "passed"}, {"1000", "**1,000**.", "passed"}, {"5", "12-5", "passed"},
		{"-5", "−5", "passed"}, {"-5", "a loss: -$5", "passed"}, {"3", "1,2,3", "passed"},
	}
	var data, recorded strings.Builder
	for i, c := range cases {
		fmt.Fprintf(&data, "{\"question\": \"%d\", \"answer\": \"7 + 8\\n#### %s\"}\n", i, c.answer)
		fmt.Fprintf(&recorded, "{\"input\": \"%d\", \"output\": %q}\n", i, c.reply)
	}
	dir := project(t, map[string]string{"data.jsonl": data.String(), "recorded.jsonl": recorded.String()})
	_, attempts := run(t, examplePack(t, "gsm8k"),
		"--asset", "data="+filepath.Join(dir, "data.jsonl"), "--agent", "recorded:"+filepath.Join(dir, "recorded.jsonl"))
	for i, c := range cases {
		if attempts[i].Outcome != c.outcome {
			t.Errorf("%+v: %s", c, attempts[i].Outcome)
		}
	}
}

func TestGSM8KAgreesWithThePublishersLabels(t *testing.T) {
	t.Parallel()
	answers := testenv.Shared(t, "gsm8k-175b-answers.jsonl")
	_, attempts := run(t, examplePack(t, "gsm8k"), "--asset", "data="+testenv.Shared(t, "gsm8k-test.jsonl"), "--agent", "recorded:"+answers)
	labels, err := os.ReadFile(answers)
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for i, line := range strings.Split(strings.TrimSpace(string(labels)), "\n") {
		var label struct {
			Correct bool `json:"is_correct"`
		}
		if err := json.Unmarshal([]byte(line), &label); err != nil {
			t.Fatal(err)
		}
		if counts[attempts[i].Outcome]++; label.Correct != (attempts[i].Outcome == "passed") {
			t.Errorf("%s %s, but its label is %v", attempts[i].ID, attempts[i].Outcome, label.Correct)
		}
	}
	if counts["passed"] != 742 || counts["failed"] != 577 {
		t.Errorf("counts %v, want 742 passed and 577 failed", counts)
	}
}
