package agent

import (
	"cmp"
	"errors"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/internal/remote"
	"github.com/wasmeval/wasmeval/hostfns/internal/sse"
	"github.com/wasmeval/wasmeval/hostfns/spend"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// The API requires a cap on each reply.
const anthropicMaxTokens = 16_384

// anthropic is Anthropic's Messages API.
type anthropic struct{}

func openAnthropic(s *setup) (backend, error) {
	return s.openModel(modelAPI{anthropic{}, Anthropic, "/v1/messages", "messages"})
}

func (anthropic) fields(c Config) object {
	fields := object{"max_tokens": cmp.Or(c.MaxOutputTokens, anthropicMaxTokens)}
	if c.System != "" {
		fields["system"] = c.System
	}
	if c.ReasoningEffort != "" {
		fields["output_config"] = object{"effort": c.ReasoningEffort}
	}
	return withTools(fields, c.Tools, func(tool Tool) object {
		return object{"name": tool.Name, "description": tool.Description, "input_schema": toolSchema(tool)}
	})
}

func (anthropic) schemaFields(schema wire.Raw) object {
	return object{"output_config": object{"format": object{"type": "json_schema", "schema": anthropicSchema(schema, 0)}}}
}

func (anthropic) user(input transcript.Input) (any, error) {
	block := func(kind string) func(transcript.File) object {
		return func(file transcript.File) object {
			return object{"type": kind, "source": object{"type": "base64", "media_type": file.MimeType, "data": file.Data}}
		}
	}
	return partWriters{
		text:  func(text string) object { return object{"type": "text", "text": text} },
		image: block("image"), pdf: block("document"),
	}.message(input)
}

func (anthropic) answers(answers []answer) []any {
	var blocks []object
	for _, given := range answers {
		blocks = append(blocks, object{"type": "tool_result", "tool_use_id": given.id, "content": given.text})
	}
	return []any{&message{transcript.User, blocks}}
}

type anthropicReply struct {
	Content    []anthropicBlock `json:"content"`
	StopReason string           `json:"stop_reason"`
	Usage      *spend.Reported  `json:"usage"`
	Error      *remote.Refusal  `json:"error"`
}

// anthropicBlock keeps every field, as thinking blocks must go back unchanged.
type anthropicBlock map[string]wire.Raw

func (b anthropicBlock) text(field string) string { return plainText(b[field]) }

func (anthropic) parse(reply remote.Reply) (step, error) {
	var whole anthropicReply
	var tally spend.Tally
	var err error
	if reply.IsStream() {
		whole, err = readAnthropicStream(reply.Body, &tally)
	} else {
		err = wire.Unmarshal(reply.Body, &whole)
	}
	switch {
	case err != nil:
		return step{}, err
	case whole.Error != nil:
		return step{}, whole.Error
	case whole.Content == nil && whole.StopReason == "":
		return step{}, errors.New("it holds no message")
	}
	tally.Merge(whole.Usage)
	result := step{usage: tally.Usage(), paused: whole.StopReason == "pause_turn"}
	var kept []anthropicBlock
	for _, block := range whole.Content {
		// The API refuses empty text in the history, though it sends some.
		if block.text("type") != "text" || block.text("text") != "" {
			block.addTo(&result)
			kept = append(kept, block)
		}
	}
	if kept != nil {
		result.history = []any{&message{transcript.Assistant, kept}}
	}
	switch whole.StopReason {
	case "max_tokens", "model_context_window_exceeded":
		result.problem = truncated
	case "refusal":
		result.problem = refused
	case "schema_enforcement_failed":
		result.problem = "the model could not keep to the schema"
	}
	return result, nil
}

func (b anthropicBlock) addTo(result *step) {
	switch kind := b.text("type"); {
	case kind == "text":
		result.add(says(b.text("text")))
	case kind == "thinking" && b.text("thinking") != "":
		result.add(thinks(b.text("thinking")))
	case kind == "compaction":
		result.add(transcript.Event{Type: transcript.Compaction})
	case kind == "tool_use":
		result.call(b.text("id"), b.text("name"), b["input"])
	case strings.HasSuffix(kind, "_tool_use"):
		result.add(calls(b.text("id"), b.text("name"), b["input"]))
	case strings.HasSuffix(kind, "_tool_result"):
		var content struct {
			Type string `json:"type"`
		}
		status := transcript.Completed
		if wire.Unmarshal(b["content"], &content) == nil && strings.HasSuffix(content.Type, "_error") || b.text("is_error") == "true" {
			status = transcript.Failed
		}
		result.add(returns(b.text("tool_use_id"), status, b["content"]))
	}
}

func readAnthropicStream(body []byte, tally *spend.Tally) (whole anthropicReply, err error) {
	type field struct {
		block int
		name  string
	}
	// Blocks are found by the stream's own index; deltas grow their fields.
	blocks, grown := map[int]anthropicBlock{}, map[field][]byte{}
	for data := range sse.Data(body) {
		var event struct {
			Type    string          `json:"type"`
			Index   int             `json:"index"`
			Message anthropicReply  `json:"message"`
			Block   anthropicBlock  `json:"content_block"`
			Delta   anthropicBlock  `json:"delta"`
			Usage   *spend.Reported `json:"usage"`
			Error   *remote.Refusal `json:"error"`
		}
		if err := wire.Unmarshal(data, &event); err != nil {
			return whole, err
		}
		if event.Error != nil {
			return whole, event.Error
		}
		tally.Merge(cmp.Or(event.Usage, event.Message.Usage))
		switch event.Type {
		case "content_block_start":
			blocks[event.Index] = event.Block
			whole.Content = append(whole.Content, event.Block)
		case "content_block_delta":
			if blocks[event.Index] == nil {
				return whole, errors.New("a delta came before its block")
			}
			for _, name := range []string{"text", "thinking", "signature", "partial_json"} {
				if piece := event.Delta.text(name); piece != "" {
					grown[field{event.Index, name}] = append(grown[field{event.Index, name}], piece...)
				}
			}
		case "message_delta":
			whole.StopReason = cmp.Or(event.Delta.text("stop_reason"), whole.StopReason)
		case "message_stop":
			for at, text := range grown {
				switch block := blocks[at.block]; {
				case block == nil:
					return whole, errors.New("a block is empty")
				case at.name == "partial_json":
					block["input"] = jsonOrText(string(text))
				default:
					block[at.name] = wire.Encode(block.text(at.name) + string(text))
				}
			}
			return whole, nil
		}
	}
	return whole, errCutStream
}
