package agent

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/internal/remote"
	"github.com/wasmeval/wasmeval/hostfns/internal/sse"
	"github.com/wasmeval/wasmeval/hostfns/spend"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// chat is OpenAI's Chat Completions API, with what compatible servers add to it.
type chat struct {
	// official servers refuse max_tokens for reasoning models; many others know nothing else.
	official bool
}

func openChat(s *setup) (backend, error) {
	base := cmp.Or(s.BaseURL, s.env.Getenv(OpenAI.BaseURLEnv), OpenAI.BaseURL)
	dialect := chat{official: strings.Contains(base, ".openai.com") || strings.Contains(base, ".azure.com")}
	m, err := s.openModel(modelAPI{dialect, OpenAI, "/chat/completions", "messages"})
	if err == nil && s.System != "" {
		m.preamble = []any{&message{"system", s.System}}
	}
	return m, err
}

func (d chat) fields(c Config) object {
	fields := object{}
	if c.ReasoningEffort != "" {
		fields["reasoning_effort"] = c.ReasoningEffort
	}
	if c.MaxOutputTokens > 0 && d.official {
		fields["max_completion_tokens"] = c.MaxOutputTokens
	} else if c.MaxOutputTokens > 0 {
		fields["max_tokens"] = c.MaxOutputTokens
	}
	if c.Stream {
		fields["stream_options"] = object{"include_usage": true}
	}
	return withTools(fields, c.Tools, func(tool Tool) object {
		return object{"type": "function", "function": object{"name": tool.Name, "description": tool.Description, "parameters": toolSchema(tool)}}
	})
}

func (chat) schemaFields(schema wire.Raw) object {
	return object{"response_format": object{
		"type": "json_schema", "json_schema": object{"name": "output", "schema": schema, "strict": isStrict(schema)},
	}}
}

func (chat) user(input transcript.Input) (any, error) {
	return partWriters{
		text: func(text string) object { return object{"type": "text", "text": text} },
		image: func(file transcript.File) object {
			return object{"type": "image_url", "image_url": object{"url": dataURL(file)}}
		},
		pdf: func(file transcript.File) object {
			return object{"type": "file", "file": object{"filename": file.Filename, "file_data": dataURL(file)}}
		},
	}.message(input)
}

func (chat) answers(answers []answer) []any {
	var messages []any
	for _, given := range answers {
		messages = append(messages, object{"role": "tool", "tool_call_id": given.id, "content": given.text})
	}
	return messages
}

type chatReply struct {
	Choices []struct {
		Index        int          `json:"index"`
		Message      *chatMessage `json:"message"`
		Delta        *chatMessage `json:"delta"`
		FinishReason string       `json:"finish_reason"`
	} `json:"choices"`
	Usage *spend.Reported `json:"usage"`
	Error *remote.Refusal `json:"error"`
}

type chatMessage struct {
	// Content is a string or, from some servers, a list of parts.
	Content          any        `json:"content"`
	Refusal          string     `json:"refusal"`
	ReasoningContent string     `json:"reasoning_content"`
	Reasoning        any        `json:"reasoning"`
	ToolCalls        []chatCall `json:"tool_calls"`
	// FunctionCall is the older form of a tool call.
	FunctionCall *chatFunction `json:"function_call"`
	Images       []struct {
		ImageURL struct {
			URL string `json:"url"`
		} `json:"image_url"`
	} `json:"images"`
}

type chatCall struct {
	Index    int          `json:"index,omitzero"`
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Function chatFunction `json:"function"`
	// ExtraContent holds a signature that Gemini needs back.
	ExtraContent wire.Raw `json:"extra_content,omitzero"`
}

type chatFunction struct {
	Name string `json:"name"`
	// Arguments is JSON in a string, though some servers send the object itself.
	Arguments wire.Raw `json:"arguments,omitzero"`
}

type chatHistoryMessage struct {
	Role             string     `json:"role"`
	Content          string     `json:"content"`
	ReasoningContent string     `json:"reasoning_content,omitempty"`
	ToolCalls        []chatCall `json:"tool_calls,omitempty"`
}

// chatBuilder gathers a message, whole or from deltas.
type chatBuilder struct {
	text, refusal, thinking strings.Builder
	// thinkingField means that the server sent reasoning_content, and so accepts it back.
	thinkingField bool
	images        []transcript.Event
	calls         []chatCall
	arguments     [][]byte
	latest        map[int]int
	finish        string
	started       bool
	tally         spend.Tally
}

func (chat) parse(reply remote.Reply) (step, error) {
	var b chatBuilder
	if !reply.IsStream() {
		if err := b.read(reply.Body, false); err != nil {
			return step{}, err
		}
		return b.step()
	}
	for data := range sse.Data(reply.Body) {
		if string(data) == "[DONE]" {
			return b.step()
		}
		if err := b.read(data, true); err != nil {
			return step{}, err
		}
	}
	if b.finish == "" {
		return step{}, errCutStream
	}
	return b.step()
}

func (b *chatBuilder) read(data []byte, streamed bool) error {
	var reply chatReply
	if err := wire.Unmarshal(data, &reply); err != nil {
		return err
	}
	if reply.Error != nil {
		return reply.Error
	}
	b.tally.Merge(reply.Usage)
	for _, choice := range reply.Choices {
		if choice.Index != 0 {
			continue
		}
		b.finish = cmp.Or(choice.FinishReason, b.finish)
		// Some servers fill in both: an empty delta in a whole reply, or the message so far in a stream.
		part := cmp.Or(choice.Message, choice.Delta)
		if streamed {
			part = cmp.Or(choice.Delta, choice.Message)
		}
		if part != nil {
			b.started = true
			if err := b.add(part, part == choice.Delta); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *chatBuilder) add(part *chatMessage, isDelta bool) error {
	reasoning, _ := part.Reasoning.(string)
	b.thinking.WriteString(cmp.Or(part.ReasoningContent, reasoning))
	b.thinkingField = b.thinkingField || part.ReasoningContent != ""
	b.refusal.WriteString(part.Refusal)
	for _, image := range part.Images {
		b.images = append(b.images, shows(fileAt(image.ImageURL.URL)))
	}
	for _, call := range part.ToolCalls {
		b.addCall(call, isDelta)
	}
	if old := part.FunctionCall; old != nil && len(part.ToolCalls) == 0 && (old.Name != "" || len(b.calls) > 0) {
		b.addCall(chatCall{Function: *old}, isDelta)
	}
	return b.addContent(&b.text, part.Content)
}

func (b *chatBuilder) addContent(target *strings.Builder, content any) error {
	switch content := content.(type) {
	case nil:
	case string:
		target.WriteString(content)
	case []any:
		for _, part := range content {
			fields, _ := part.(object)
			if err := errors.Join(b.addContent(target, fields["text"]), b.addContent(&b.thinking, fields["thinking"])); err != nil {
				return err
			}
		}
	default:
		return errors.New("the message's content is not text")
	}
	return nil
}

// continues reports whether a delta belongs to an earlier call with its index.
// Some servers give every call index 0, and some of those give no ids either.
func (b *chatBuilder) continues(at int, delta chatCall) bool {
	if delta.ID != "" {
		return delta.ID == b.calls[at].ID
	}
	name := delta.Function.Name
	sameName := name == b.calls[at].Function.Name || b.calls[at].Function.Name == ""
	restarts := strings.HasPrefix(plainText(delta.Function.Arguments), "{") && bytes.HasSuffix(b.arguments[at], []byte("}"))
	return name == "" || sameName && (!restarts || !wire.Raw(b.arguments[at]).IsValid())
}

func (b *chatBuilder) addCall(call chatCall, isDelta bool) {
	at, seen := b.latest[call.Index]
	if !isDelta || !seen || !b.continues(at, call) {
		if at = len(b.calls); b.latest == nil {
			b.latest = map[int]int{}
		}
		b.latest[call.Index] = at
		b.calls, b.arguments = append(b.calls, chatCall{ID: call.ID, Type: "function"}), append(b.arguments, nil)
	}
	whole := &b.calls[at]
	whole.Function.Name = cmp.Or(whole.Function.Name, call.Function.Name)
	if call.ExtraContent != nil {
		whole.ExtraContent = call.ExtraContent
	}
	b.arguments[at] = append(b.arguments[at], plainText(call.Function.Arguments)...)
}

func (b *chatBuilder) step() (step, error) {
	if !b.started || b.finish == "error" || b.finish == "abort" || b.finish == "insufficient_system_resource" {
		return step{}, errors.New("it holds no finished message")
	}
	result := step{usage: b.tally.Usage()}
	kept := &chatHistoryMessage{Role: transcript.Assistant, Content: b.text.String() + b.refusal.String(), ToolCalls: b.calls}
	if b.thinking.Len() > 0 {
		result.add(thinks(b.thinking.String()))
	}
	if kept.Content != "" {
		result.add(says(kept.Content))
	}
	result.add(b.images...)
	for i := range b.calls {
		call := &b.calls[i]
		call.ID, call.Function.Arguments = cmp.Or(call.ID, "call-"+strconv.Itoa(i+1)), wire.Encode(string(b.arguments[i]))
		result.call(call.ID, call.Function.Name, jsonOrText(string(b.arguments[i])))
		if b.thinkingField {
			kept.ReasoningContent = b.thinking.String()
		}
	}
	result.history = []any{kept}
	switch {
	case b.refusal.Len() > 0:
		result.problem = refused
	case b.finish == "length":
		result.problem = truncated
	case b.finish == "content_filter":
		result.problem = filtered
	}
	return result, nil
}
