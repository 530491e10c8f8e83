package spend

import (
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// Reported is the usage object of Chat Completions, Responses or Anthropic
// Messages.
type Reported struct {
	Prompt            int64        `json:"prompt_tokens"`
	Completion        int64        `json:"completion_tokens"`
	PromptDetails     inputDetails `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning int64 `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`

	Input         int64        `json:"input_tokens"`
	Output        int64        `json:"output_tokens"`
	InputDetails  inputDetails `json:"input_tokens_details"`
	OutputDetails struct {
		Reasoning int64 `json:"reasoning_tokens"`
		Thinking  int64 `json:"thinking_tokens"`
	} `json:"output_tokens_details"`

	// Anthropic counts these beside input_tokens; OpenAI counts its details within.
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`

	Total int64 `json:"total_tokens"`
}

type inputDetails struct {
	Cached  int64 `json:"cached_tokens"`
	Written int64 `json:"cache_write_tokens"`
}

func bounded(counts ...int64) int64 {
	var most int64
	for _, count := range counts {
		most = max(most, count)
	}
	return min(most, transcript.MostTokens)
}

// Usage converts the counts. It returns nil if there are none.
func (r *Reported) Usage() *transcript.Usage {
	if r == nil || *r == (Reported{}) {
		return nil
	}
	input := bounded(r.Prompt, r.Input)
	cached := min(bounded(r.PromptDetails.Cached, r.InputDetails.Cached), input)
	written := min(bounded(r.PromptDetails.Written, r.InputDetails.Written), input-cached)
	usage := &transcript.Usage{
		InputTokens:      input - cached - written,
		OutputTokens:     bounded(r.Completion, r.Output),
		CacheReadTokens:  cached,
		CacheWriteTokens: written,
		ReasoningTokens:  bounded(r.CompletionDetails.Reasoning, r.OutputDetails.Reasoning, r.OutputDetails.Thinking),
		Requests:         1,
	}
	if r.Prompt == 0 && cached+written == 0 {
		usage.CacheReadTokens, usage.CacheWriteTokens = bounded(r.CacheRead), bounded(r.CacheWrite)
	}
	// Some compatible servers count reasoning only in the total.
	usage.OutputTokens = bounded(usage.OutputTokens, usage.ReasoningTokens, usage.OutputTokens+bounded(r.Total)-usage.Tokens())
	return usage
}

// Tally finds the usage of one reply from any of the three model APIs.
type Tally struct{ usage transcript.Usage }

// Add takes a whole JSON reply, or the data of each event of a stream in turn.
// It ignores what holds no usage.
func (t *Tally) Add(document []byte) {
	type holder struct {
		Usage *Reported `json:"usage"`
	}
	var found struct {
		Usage    *Reported `json:"usage"`
		Message  holder    `json:"message"`
		Response holder    `json:"response"`
	}
	if wire.Unmarshal(document, &found) == nil {
		t.Merge(found.Usage)
		t.Merge(found.Message.Usage)
		t.Merge(found.Response.Usage)
	}
}

// Merge takes one report. Counts in a stream are running totals, so the largest stands.
func (t *Tally) Merge(reported *Reported) {
	if next := reported.Usage(); next != nil {
		t.usage = transcript.Usage{
			InputTokens:      max(t.usage.InputTokens, next.InputTokens),
			OutputTokens:     max(t.usage.OutputTokens, next.OutputTokens),
			CacheReadTokens:  max(t.usage.CacheReadTokens, next.CacheReadTokens),
			CacheWriteTokens: max(t.usage.CacheWriteTokens, next.CacheWriteTokens),
			ReasoningTokens:  max(t.usage.ReasoningTokens, next.ReasoningTokens),
			Requests:         1,
		}
	}
}

// Usage returns nil if none was found.
func (t *Tally) Usage() *transcript.Usage {
	if t.usage.Requests == 0 {
		return nil
	}
	return new(t.usage)
}
