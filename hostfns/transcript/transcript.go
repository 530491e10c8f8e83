// Package transcript is what passes between an eval and an agent: inputs,
// turns and the nine events.
package transcript

import "github.com/wasmeval/wasmeval/hostfns/wire"

// EventType says which fields of an Event apply.
type EventType string

// The nine events.
const (
	Message           EventType = "message"
	ActionCalled      EventType = "action.called"
	ActionResult      EventType = "action.result"
	SubagentCalled    EventType = "subagent.called"
	SubagentCompleted EventType = "subagent.completed"
	InputRequested    EventType = "input.requested"
	Thinking          EventType = "thinking"
	Compaction        EventType = "compaction"
	Error             EventType = "error"
)

// Status is the state of a turn or a call.
type Status string

// A turn is Completed, Failed or Waiting. A call is Completed, Failed, Rejected or Pending.
const (
	Completed Status = "completed"
	Failed    Status = "failed"
	Waiting   Status = "waiting"
	Rejected  Status = "rejected"
	Pending   Status = "pending"
)

// The roles of a message.
const (
	Assistant = "assistant"
	User      = "user"
)

// Event is one step of a conversation.
type Event struct {
	Type      EventType     `json:"type"`
	Role      string        `json:"role,omitempty"`
	Text      string        `json:"text,omitempty"`
	CallID    string        `json:"callId,omitempty"`
	Name      string        `json:"name,omitempty"`
	Tool      string        `json:"tool,omitempty"`
	Input     wire.Raw      `json:"input,omitzero"`
	Output    wire.Raw      `json:"output,omitzero"`
	Status    Status        `json:"status,omitempty"`
	RemoteURL string        `json:"remoteUrl,omitempty"`
	Request   *InputRequest `json:"request,omitzero"`
	Reason    string        `json:"reason,omitempty"`
	Message   string        `json:"message,omitempty"`
	// Files are images or documents that came with a message.
	Files []File `json:"files,omitempty"`
}

// InputRequest is a question that an agent puts to a person.
type InputRequest struct {
	ID      string   `json:"id,omitempty"`
	Prompt  string   `json:"prompt,omitempty"`
	Display string   `json:"display,omitempty"`
	Action  string   `json:"action,omitempty"`
	Input   wire.Raw `json:"input,omitzero"`
	Options []Option `json:"options,omitempty"`
}

// Option is an answer that an InputRequest offers.
type Option struct {
	ID    string `json:"id"`
	Label string `json:"label,omitempty"`
}

// Input is what an eval sends to an agent.
type Input struct {
	Text      string     `json:"text"`
	Files     []File     `json:"files,omitempty"`
	Responses []Response `json:"responses,omitempty"`
	// Schema is a JSON Schema that asks for structured output in Turn.Data.
	Schema wire.Raw `json:"schema,omitzero"`
}

// File is an attachment.
type File struct {
	Filename string `json:"filename,omitempty"`
	MimeType string `json:"mimeType"`
	Data     []byte `json:"dataBase64"`
}

// Response answers an InputRequest.
type Response struct {
	RequestID string `json:"requestId"`
	OptionID  string `json:"optionId,omitempty"`
	Text      string `json:"text,omitempty"`
}

// Turn is an agent's answer to one Input.
type Turn struct {
	Events []Event  `json:"events"`
	Status Status   `json:"status"`
	Data   wire.Raw `json:"data,omitzero"`
	Usage  *Usage   `json:"usage,omitzero"`
	// SessionID is the agent's own name for the session, if it has one.
	SessionID string `json:"sessionId,omitempty"`
	// ToolObservability declares that Events holds every tool call that was made.
	ToolObservability bool `json:"toolObservability,omitzero"`
}

// Usage counts tokens. InputTokens excludes the cache counts; OutputTokens
// includes ReasoningTokens.
type Usage struct {
	InputTokens      int64 `json:"inputTokens"`
	OutputTokens     int64 `json:"outputTokens"`
	CacheReadTokens  int64 `json:"cacheReadTokens,omitzero"`
	CacheWriteTokens int64 `json:"cacheWriteTokens,omitzero"`
	ReasoningTokens  int64 `json:"reasoningTokens,omitzero"`
	Requests         int64 `json:"requests,omitzero"`
	// CostUSD is nil when the cost is unknown.
	CostUSD *float64 `json:"costUSD,omitzero"`
	// CostEstimated means that CostUSD comes, at least in part, from a price table.
	CostEstimated bool `json:"costEstimated,omitzero"`
}

// Tokens is every token that was billed.
func (u Usage) Tokens() int64 {
	return u.InputTokens + u.OutputTokens + u.CacheReadTokens + u.CacheWriteTokens
}

// Plus adds two usages. Either may be nil. The cost of the sum is unknown if
// the cost of a part is.
func (u *Usage) Plus(other *Usage) *Usage {
	if other == nil {
		return u
	}
	sum := *other
	sum.Requests = max(sum.Requests, 1)
	if u == nil {
		return &sum
	}
	sum.InputTokens += u.InputTokens
	sum.OutputTokens += u.OutputTokens
	sum.CacheReadTokens += u.CacheReadTokens
	sum.CacheWriteTokens += u.CacheWriteTokens
	sum.ReasoningTokens += u.ReasoningTokens
	sum.Requests += max(u.Requests, 1)
	sum.CostUSD, sum.CostEstimated = nil, false
	if u.CostUSD != nil && other.CostUSD != nil {
		sum.CostUSD = new(*u.CostUSD + *other.CostUSD)
		sum.CostEstimated = u.CostEstimated || other.CostEstimated
	}
	return &sum
}
