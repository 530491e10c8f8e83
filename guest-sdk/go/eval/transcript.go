package eval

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

// Event is one step of a conversation. Its Type says which fields apply: message,
// action.called, action.result, subagent.called, subagent.completed,
// input.requested, thinking, compaction or error.
type Event struct {
	Type      string        `json:"type"`
	Role      string        `json:"role,omitzero"`
	Text      string        `json:"text,omitzero"`
	CallID    string        `json:"callId,omitzero"`
	Name      string        `json:"name,omitzero"`
	Tool      string        `json:"tool,omitzero"`
	Input     JSON          `json:"input,omitzero"`
	Output    JSON          `json:"output,omitzero"`
	Status    Status        `json:"status,omitzero"`
	RemoteURL string        `json:"remoteUrl,omitzero"`
	Request   *InputRequest `json:"request,omitzero"`
	Reason    string        `json:"reason,omitzero"`
	Message   string        `json:"message,omitzero"`
}

// ToolCall is a call and its result.
type ToolCall struct {
	CallID string `json:"callId,omitzero"`
	// Name is the canonical name, such as shell; OriginalName is the agent's.
	Name         string `json:"name,omitzero"`
	OriginalName string `json:"originalName,omitzero"`
	Input        JSON   `json:"input,omitzero"`
	Output       JSON   `json:"output,omitzero"`
	Status       Status `json:"status,omitzero"`
}

// InputRequest is a question that the agent puts to a person.
type InputRequest struct {
	ID      string        `json:"id,omitzero"`
	Prompt  string        `json:"prompt,omitzero"`
	Display string        `json:"display,omitzero"`
	Action  string        `json:"action,omitzero"`
	Input   JSON          `json:"input,omitzero"`
	Options []InputOption `json:"options,omitzero"`
}

// InputOption is an answer that an InputRequest offers.
type InputOption struct {
	ID    string `json:"id"`
	Label string `json:"label,omitzero"`
}

// Usage counts tokens. InputTokens excludes the cache counts; OutputTokens includes ReasoningTokens.
type Usage struct {
	InputTokens      int `json:"inputTokens,omitzero"`
	OutputTokens     int `json:"outputTokens,omitzero"`
	CacheReadTokens  int `json:"cacheReadTokens,omitzero"`
	CacheWriteTokens int `json:"cacheWriteTokens,omitzero"`
	ReasoningTokens  int `json:"reasoningTokens,omitzero"`
	Requests         int `json:"requests,omitzero"`
	// CostUSD is nil when the cost is unknown.
	CostUSD *float64 `json:"costUSD,omitzero"`
}
