package judge

import (
	"github.com/wasmeval/wasmeval/hostfns/agent"
)

// Config is a judge as the operator describes it.
type Config struct {
	Spec            string            `json:"spec" jsonschema:"openai:MODEL, responses:MODEL or anthropic:MODEL"`
	BaseURL         string            `json:"baseUrl,omitempty" jsonschema:"Where the API is served. Only the key named by apiKeyEnv is sent there"`
	APIKeyEnv       string            `json:"apiKeyEnv,omitempty" jsonschema:"The environment variable that holds the key"`
	Headers         map[string]string `json:"headers,omitempty" jsonschema:"Extra HTTP headers. ${NAME} stands for an environment variable"`
	ReasoningEffort string            `json:"reasoningEffort,omitempty" jsonschema:"How hard the model should think, such as low, medium or high"`
	Temperature     *float64          `json:"temperature,omitzero" jsonschema:"The sampling temperature"`
	MaxOutputTokens int64             `json:"maxOutputTokens,omitzero" jsonschema:"The most tokens in one verdict, reasoning included"`
	Params          map[string]any    `json:"params,omitempty" jsonschema:"Further fields for each request body, sent as they are"`
	StallTimeout    string            `json:"stallTimeout,omitempty" jsonschema:"The longest silence to bear from the server, such as 5m. By default it adapts to the server"`
	Selectable      bool              `json:"selectable,omitzero" jsonschema:"Evals may choose this judge by name"`
}

func (c Config) agent() agent.Config {
	return agent.Config{
		Spec: c.Spec, BaseURL: c.BaseURL, APIKeyEnv: c.APIKeyEnv, Headers: c.Headers,
		ReasoningEffort: c.ReasoningEffort, Temperature: c.Temperature, MaxOutputTokens: c.MaxOutputTokens,
		Params: c.Params, StallTimeout: c.StallTimeout, System: systemPrompt,
	}
}
