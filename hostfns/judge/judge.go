// Package judge grades text with a model.
package judge

import (
	"context"

	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

// Method is a way of grading.
type Method string

// Every method.
const (
	ClosedQA   Method = "closedQA"
	Factuality Method = "factuality"
	Summarizes Method = "summarizes"
	Rubric     Method = "rubric"
)

// Judge grades requests. It is shared by every attempt of a run.
type Judge interface {
	// Grade returns a verdict or an error, never a guess.
	Grade(ctx context.Context, request Request) (Verdict, error)
}

// Request is one thing to grade.
type Request struct {
	Method Method `json:"method"`
	// Input is what the agent was asked.
	Input string `json:"input"`
	// Material is the text to grade.
	Material string `json:"material"`
	// Reference is the criterion, the expected answer or the source, by Method.
	Reference string      `json:"reference,omitempty"`
	Criteria  []Criterion `json:"criteria,omitempty"`
}

// Criterion is one line of a rubric.
type Criterion struct {
	Criterion string `json:"criterion"`
	// Weight is 1 when absent.
	Weight *float64 `json:"weight,omitzero"`
}

// Verdict is a judge's answer.
type Verdict struct {
	Score   float64           `json:"score"`
	Choice  string            `json:"choice,omitempty"`
	Reasons string            `json:"reasons"`
	Model   string            `json:"model,omitempty"`
	Usage   *transcript.Usage `json:"usage,omitzero"`
}
