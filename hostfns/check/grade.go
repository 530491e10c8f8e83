package check

import (
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

// bareGateThreshold keeps a gate from passing on any score above zero.
const bareGateThreshold = 0.5

// Grade turns a score into a pass or a miss.
type Grade struct {
	Severity  record.Severity
	Threshold *float64
	// chosenGate means that the author asked for a gate, which atLeast then leaves alone.
	chosenGate bool
}

// Set applies gate, soft or atLeast. With "", it only replaces the threshold.
func (g *Grade) Set(how string, threshold *float64) error {
	if threshold != nil {
		if *threshold < 0 || *threshold > 1 {
			return fault.New(fault.Guest, "the threshold %v is not between 0 and 1", *threshold)
		}
		g.Threshold = threshold
	}
	switch how {
	case "":
	case "gate":
		g.Severity, g.chosenGate = record.Gate, true
		if g.Threshold == nil {
			g.Threshold = new(bareGateThreshold)
		}
	case "soft":
		g.Severity, g.chosenGate = record.Soft, false
	case "atLeast":
		if threshold == nil {
			return fault.New(fault.Guest, "atLeast needs a threshold")
		}
		if !g.chosenGate {
			g.Severity = record.Soft
		}
	default:
		return Unknown("severity", how, "gate", "soft", "atLeast")
	}
	return nil
}

// Passes applies the grade to a score.
func (g Grade) Passes(score float64) bool {
	if g.Threshold != nil {
		return score >= *g.Threshold
	}
	return g.Severity == record.Soft || score > 0
}

// Unknown is the error for a word from the guest that is not among the valid ones.
func Unknown(what, word string, valid ...string) *fault.Error {
	return fault.New(fault.Guest, "there is no %s called %.80q", what, word).WithHint("%s", fault.Suggest(word, valid))
}
