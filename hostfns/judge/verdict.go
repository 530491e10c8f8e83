package judge

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// read turns a model's structured output into a verdict. Unlike the wire
// dialect, it refuses repeated keys, which would make a verdict ambiguous.
func (t task) read(output wire.Raw, request Request) (Verdict, error) {
	var answer struct {
		Reasons  string  `json:"reasons"`
		Choice   *string `json:"choice"`
		Verdicts []struct {
			Criterion int    `json:"criterion"`
			Reasons   string `json:"reasons"`
			Met       *bool  `json:"met"`
		} `json:"verdicts"`
	}
	if json.Unmarshal(output, &answer) != nil {
		return Verdict{}, errors.New("it does not fit the schema")
	}
	if t.weights == nil {
		if answer.Choice == nil {
			return Verdict{}, errors.New("it has no choice")
		}
		for _, option := range t.scale.choices {
			if option.label == strings.TrimSpace(*answer.Choice) {
				return Verdict{Score: option.score, Choice: option.label, Reasons: answer.Reasons}, nil
			}
		}
		return Verdict{}, fmt.Errorf("%.40q is not one of the choices", *answer.Choice)
	}

	if len(answer.Verdicts) != len(t.weights) {
		return Verdict{}, fmt.Errorf("it has %d verdicts for %d criteria", len(answer.Verdicts), len(t.weights))
	}
	lines, met := make([]string, len(t.weights)), make([]bool, len(t.weights))
	for _, verdict := range answer.Verdicts {
		i := verdict.Criterion - 1
		if i < 0 || i >= len(lines) || lines[i] != "" || verdict.Met == nil {
			return Verdict{}, errors.New("it does not give each criterion one verdict")
		}
		outcome := "not met"
		if met[i] = *verdict.Met; met[i] {
			outcome = "met"
		}
		lines[i] = fmt.Sprintf("%d. %s (%s): %s", i+1, request.Criteria[i].Criterion, outcome, verdict.Reasons)
	}
	var earned, total float64
	for i, weight := range t.weights {
		if total += weight; met[i] {
			earned += weight
		}
	}
	return Verdict{Score: earned / total, Reasons: strings.Join(lines, "\n")}, nil
}
