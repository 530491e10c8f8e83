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

// responses is OpenAI's Responses API. The whole history is sent each time, so
// a retry adds nothing twice and compatible servers need keep no state.
type responses struct{}

func openResponses(s *setup) (backend, error) {
	return s.openModel(modelAPI{responses{}, OpenAI, "/responses", "input"})
}

func (responses) fields(c Config) object {
	fields := object{}
	if c.System != "" {
		fields["instructions"] = c.System
	}
	if c.ReasoningEffort != "" {
		fields["reasoning"] = object{"effort": c.ReasoningEffort}
	}
	if c.MaxOutputTokens > 0 {
		fields["max_output_tokens"] = c.MaxOutputTokens
	}
	return withTools(fields, c.Tools, func(tool Tool) object {
		return object{"type": "function", "name": tool.Name, "description": tool.Description, "parameters": toolSchema(tool), "strict": false}
	})
}

func (responses) schemaFields(schema wire.Raw) object {
	return object{"text": object{"format": object{"type": "json_schema", "name": "output", "schema": schema, "strict": isStrict(schema)}}}
}

func (responses) user(input transcript.Input) (any, error) {
	return partWriters{
		text: func(text string) object { return object{"type": "input_text", "text": text} },
		image: func(file transcript.File) object {
			return object{"type": "input_image", "image_url": dataURL(file), "detail": "auto"}
		},
		pdf: func(file transcript.File) object {
			return object{"type": "input_file", "filename": file.Filename, "file_data": dataURL(file)}
		},
	}.message(input)
}

func (responses) answers(answers []answer) []any {
	var items []any
	for _, given := range answers {
		item := object{"type": "function_call_output", "call_id": given.id, "output": given.text}
		if given.isApproval {
			item = object{"type": "mcp_approval_response", "approval_request_id": given.id, "approve": given.approved}
			if given.text != "" {
				item["reason"] = given.text
			}
		}
		items = append(items, item)
	}
	return items
}

type responsesReply struct {
	Status            string          `json:"status"`
	Output            []wire.Raw      `json:"output"`
	IncompleteDetails wire.Raw        `json:"incomplete_details"`
	Usage             *spend.Reported `json:"usage"`
	Error             *remote.Refusal `json:"error"`
}

type responsesItem struct {
	Type              string          `json:"type"`
	ID                string          `json:"id"`
	CallID            string          `json:"call_id"`
	ApprovalRequestID string          `json:"approval_request_id"`
	Name              string          `json:"name"`
	Status            string          `json:"status"`
	Content           []responsesPart `json:"content"`
	Summary           []responsesPart `json:"summary"`
	Arguments         wire.Raw        `json:"arguments"`
	Action            wire.Raw        `json:"action"`
	Output            wire.Raw        `json:"output"`
	Error             wire.Raw        `json:"error"`
	Result            wire.Raw        `json:"result"`
	OutputFormat      string          `json:"output_format"`
}

type responsesPart struct {
	Text    string `json:"text"`
	Refusal string `json:"refusal"`
}

func (responses) parse(reply remote.Reply) (step, error) {
	whole, err := readResponse(reply)
	switch {
	case err != nil:
		return step{}, err
	case whole.Error != nil:
		return step{}, whole.Error
	case whole.Output == nil || whole.Status != "" && whole.Status != "completed" && whole.Status != "incomplete":
		return step{}, errors.New("it holds no finished response")
	}
	result := step{usage: whole.Usage.Usage(), silentOnCuts: whole.IncompleteDetails == nil}
	for _, raw := range whole.Output {
		var item responsesItem
		if err := wire.Unmarshal(raw, &item); err != nil {
			return step{}, err
		}
		result.history = append(result.history, raw)
		item.addTo(&result, raw)
	}
	if whole.Status == "incomplete" {
		if result.problem = truncated; strings.Contains(string(whole.IncompleteDetails), "content_filter") {
			result.problem = filtered
		}
	}
	return result, nil
}

// readResponse takes the last event of a stream, which on most servers repeats every item.
func readResponse(reply remote.Reply) (whole responsesReply, err error) {
	if !reply.IsStream() {
		err = wire.Unmarshal(reply.Body, &whole)
		return whole, err
	}
	var items []wire.Raw
	for data := range sse.Data(reply.Body) {
		var event struct {
			Item     wire.Raw        `json:"item"`
			Type     string          `json:"type"`
			Message  string          `json:"message"`
			Code     any             `json:"code"`
			Response responsesReply  `json:"response"`
			Error    *remote.Refusal `json:"error"`
		}
		if err := wire.Unmarshal(data, &event); err != nil {
			return whole, err
		}
		switch event.Type {
		case "response.output_item.done":
			items = append(items, event.Item)
		case "response.completed", "response.incomplete", "response.failed":
			if len(event.Response.Output) < len(items) {
				event.Response.Output = items
			}
			return event.Response, nil
		case "error":
			return whole, cmp.Or(event.Error, &remote.Refusal{Message: event.Message, Code: event.Code})
		}
	}
	return whole, errCutStream
}

func (item *responsesItem) addTo(result *step, raw wire.Raw) {
	switch item.Type {
	case "message":
		for _, part := range item.Content {
			if result.add(says(part.Text + part.Refusal)); part.Refusal != "" {
				result.problem = refused
			}
		}
	case "reasoning":
		for _, part := range append(item.Summary, item.Content...) {
			result.add(thinks(part.Text))
		}
	case "compaction":
		result.add(transcript.Event{Type: transcript.Compaction})
	case "function_call":
		result.call(item.CallID, item.Name, jsonOrText(plainText(item.Arguments)))
	case "mcp_approval_request":
		input := jsonOrText(plainText(item.Arguments))
		result.add(calls(item.ID, item.Name, input), asksApproval(item.ID, item.Name, input))
		result.open = append(result.open, openCall{id: item.ID, name: item.Name, isApproval: true})
	case "mcp_call":
		if item.ApprovalRequestID == "" {
			result.add(calls(item.ID, item.Name, jsonOrText(plainText(item.Arguments))))
		}
		id := cmp.Or(item.ApprovalRequestID, item.ID)
		if item.Error != nil && item.Error.Kind() != 'n' {
			result.add(returns(id, transcript.Failed, item.Error))
		} else {
			result.add(returns(id, transcript.Completed, item.Output))
		}
	default:
		item.addHostedCall(result, raw)
	}
}

// addHostedCall maps the provider's own tools, whose items end in _call and _call_output.
func (item *responsesItem) addHostedCall(result *step, raw wire.Raw) {
	id := cmp.Or(item.CallID, item.ID)
	if strings.HasSuffix(item.Type, "_output") {
		result.add(returns(id, transcript.Completed, item.Output))
		return
	}
	name, isCall := strings.CutSuffix(item.Type, "_call")
	if !isCall {
		return
	}
	image := transcript.File{MimeType: "image/" + cmp.Or(item.OutputFormat, "png")}
	input := raw
	if item.Action != nil {
		input = item.Action
	} else if name == "image_generation" && wire.Unmarshal(item.Result, &image.Data) == nil {
		input = wire.Raw("{}")
	}
	result.add(calls(id, cmp.Or(item.Name, name), input))
	// An item with a call_id gets its result from another item, if at all.
	if status := transcript.Status(item.Status); item.CallID == "" && (status == transcript.Completed || status == transcript.Failed) {
		result.add(returns(id, status, nil))
	}
	if image.Data != nil {
		result.add(shows(image))
	}
}
