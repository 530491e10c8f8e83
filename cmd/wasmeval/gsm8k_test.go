package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

func TestGSM8KAgreesWithThePublishersLabels(t *testing.T) {
	questions, answersFile := testenv.Shared(t, "gsm8k-test.jsonl"), testenv.Shared(t, "gsm8k-175b-answers.jsonl")
	data, err := os.ReadFile(answersFile)
	if err != nil {
		t.Fatal(err)
	}
	answers, err := decodeLines[struct {
		Input, Output string
		Correct       bool `json:"is_correct"`
	}](string(data))
	if err != nil {
		t.Fatal(err)
	}
	outputs := map[string]string{}
	for _, answer := range answers {
		outputs[answer.Input] = answer.Output
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Messages []struct{ Content string } }
		_ = json.NewDecoder(r.Body).Decode(&request)
		writeCompletion(w, outputs[request.Messages[0].Content])
	}))
	defer server.Close()

	for _, agent := range []string{"recorded:" + answersFile, "openai:175b"} {
		d := newDesk(t, "OPENAI_BASE_URL="+server.URL)
		d.run(1, "run", filepath.Join(testenv.Root(t), "evals", "gsm8k"), "--asset", "data="+questions, "--agent", agent, "--out", "run")
		outcomes := map[string]int{}
		for row, result := range d.results("run") {
			if outcomes[result.Outcome]++; (result.Outcome == "passed") != answers[row].Correct {
				t.Errorf("%s: %s %s", agent, result.ID, result.Outcome)
			}
		}
		if outcomes["passed"] != 742 || outcomes["failed"] != 577 {
			t.Errorf("%s: got %v", agent, outcomes)
		}
	}
}
