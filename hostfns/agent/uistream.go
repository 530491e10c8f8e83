package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/internal/sse"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// uiChunk is one event of the AI SDK's UI message stream.
type uiChunk struct {
	uiPart             `json:",inline"`
	Delta              string   `json:"delta"`
	Dynamic            bool     `json:"dynamic"`
	Preliminary        bool     `json:"preliminary"`
	Transient          bool     `json:"transient"`
	ApprovalID         string   `json:"approvalId"`
	Signature          string   `json:"signature"`
	ApprovalDescriptor wire.Raw `json:"approvalDescriptor"`
	InputSchemaInput   wire.Raw `json:"inputSchemaInput"`
	MessageID          string   `json:"messageId"`
	MessageMetadata    any      `json:"messageMetadata"`
	FinishReason       string   `json:"finishReason"`
}

// uiStream folds chunks into the message that a browser would keep, and into a turn.
type uiStream struct {
	message uiMessage
	turn    transcript.Turn
	// texts are the text and reasoning parts so far; open finds them by kind and id.
	texts []*uiText
	open  map[string]*uiText
	tools map[string]int
	ended bool
}

type uiText struct {
	part, event int
	text        strings.Builder
}

func readUIStream(body []byte, continued uiMessage) (*uiStream, error) {
	s := &uiStream{message: continued, open: map[string]*uiText{}, tools: map[string]int{}}
	s.turn.Status = transcript.Completed
	s.message.Parts, s.message.Metadata = slices.Clone(continued.Parts), maps.Clone(continued.Metadata)
	for i, part := range s.message.Parts {
		if part.ToolCallID != "" {
			s.tools[part.ToolCallID] = i
		}
	}
	chunks := 0
	for data := range sse.Data(body) {
		if string(data) == "[DONE]" {
			s.ended = true
			break
		}
		var chunk uiChunk
		if err := wire.Unmarshal(data, &chunk); err != nil {
			return nil, err
		}
		if err := s.add(&chunk); err != nil {
			return nil, err
		}
		chunks++
	}
	switch {
	case chunks == 0:
		return nil, errors.New("it is not a UI message stream; answer with toUIMessageStreamResponse()")
	case !s.ended:
		return nil, errCutStream
	}
	for _, each := range s.texts {
		text := each.text.String()
		s.message.Parts[each.part].Text, s.turn.Events[each.event].Text = &text, text
	}
	s.turn.Events = slices.DeleteFunc(s.turn.Events, func(event transcript.Event) bool {
		return (event.Type == transcript.Message || event.Type == transcript.Thinking) && event.Text == "" && event.Files == nil
	})
	return s, nil
}

func (s *uiStream) emit(event transcript.Event) { s.turn.Events = append(s.turn.Events, event) }

func (s *uiStream) keep(part uiPart) int {
	s.message.Parts = append(s.message.Parts, part)
	return len(s.message.Parts) - 1
}

func (s *uiStream) add(chunk *uiChunk) error {
	if metadata, isObject := chunk.MessageMetadata.(object); isObject {
		s.addMetadata(metadata)
	}
	switch family, _, _ := strings.Cut(chunk.Type, "-"); family {
	case "":
		return errors.New("it is not a UI message stream: an event has no type")
	case "text", "reasoning":
		s.addText(family, chunk)
	case "tool":
		return s.addTool(chunk)
	case "file":
		s.keep(uiPart{Type: "file", MediaType: chunk.MediaType, URL: chunk.URL})
		s.emit(shows(fileAt(chunk.URL)))
	case "data":
		if !chunk.Transient {
			s.keep(uiPart{Type: chunk.Type, ID: chunk.ID, Data: chunk.Data})
		}
	case "start":
		if s.message.ID = cmp.Or(chunk.MessageID, s.message.ID); chunk.Type == "start-step" {
			s.keep(uiPart{Type: "step-start"})
		}
	case "finish":
		s.finish(chunk)
	case "error":
		s.ended = true
		fail(&s.turn, *cmp.Or(chunk.ErrorText, new("the server reported an error")))
	case "abort":
		return errors.New("the server aborted the stream")
	}
	return nil
}

func (s *uiStream) finish(chunk *uiChunk) {
	s.ended = s.ended || chunk.Type == "finish"
	problem := map[string]string{"length": truncated, "content-filter": filtered, "error": "the model reported an error"}[chunk.FinishReason]
	if problem != "" && s.turn.Status != transcript.Failed {
		fail(&s.turn, problem)
	}
}

// addMetadata finds the usage that a route may attach to its message.
func (s *uiStream) addMetadata(metadata object) {
	if s.message.Metadata == nil {
		s.message.Metadata = object{}
	}
	maps.Copy(s.message.Metadata, metadata)
	var usage struct {
		Input        *int64 `json:"inputTokens"`
		Output       *int64 `json:"outputTokens"`
		InputDetails struct {
			Read    int64 `json:"cacheReadTokens"`
			Written int64 `json:"cacheWriteTokens"`
		} `json:"inputTokenDetails"`
		OutputDetails struct {
			Reasoning int64 `json:"reasoningTokens"`
		} `json:"outputTokenDetails"`
	}
	for _, name := range []string{"usage", "totalUsage"} {
		if wire.Unmarshal(wire.Encode(metadata[name]), &usage) != nil || usage.Input == nil || usage.Output == nil {
			continue
		}
		cache := usage.InputDetails
		found := &transcript.Usage{
			InputTokens: *usage.Input - cache.Read - cache.Written, OutputTokens: *usage.Output,
			CacheReadTokens: cache.Read, CacheWriteTokens: cache.Written, ReasoningTokens: usage.OutputDetails.Reasoning,
		}
		if (transcript.Turn{Status: transcript.Completed, Usage: found}).Validate() == nil {
			s.turn.Usage = found
		}
	}
}

func (s *uiStream) addText(kind string, chunk *uiChunk) {
	key := kind + ":" + chunk.ID
	current := s.open[key]
	if current == nil || chunk.Type == kind+"-start" {
		current = &uiText{part: s.keep(uiPart{Type: kind, State: "done"}), event: len(s.turn.Events)}
		s.open[key], s.texts = current, append(s.texts, current)
		if kind == "text" {
			s.emit(says(""))
		} else {
			s.emit(thinks(""))
		}
	}
	current.text.WriteString(chunk.Delta)
	if chunk.ProviderMetadata != nil {
		s.message.Parts[current.part].ProviderMetadata = chunk.ProviderMetadata
	}
}

func (s *uiStream) addTool(chunk *uiChunk) error {
	id := chunk.ToolCallID
	switch chunk.Type {
	case "tool-input-start", "tool-input-delta":
		return nil
	case "tool-input-available", "tool-input-error":
		part := uiPart{
			Type: "tool-" + chunk.ToolName, State: "input-available", ToolCallID: id, Input: chunk.Input,
			ProviderExecuted: chunk.ProviderExecuted, CallProviderMetadata: chunk.ProviderMetadata,
		}
		if chunk.Dynamic {
			part.Type, part.ToolName = "dynamic-tool", chunk.ToolName
		}
		s.tools[id] = s.keep(part)
		if s.emit(calls(id, chunk.ToolName, chunk.Input)); chunk.Type == "tool-input-available" {
			return nil
		}
	}
	at, known := s.tools[id]
	if !known {
		return fmt.Errorf("%.40s is for a tool call that was never made", chunk.Type)
	}
	switch part := &s.message.Parts[at]; chunk.Type {
	case "tool-approval-request":
		part.State = "approval-requested"
		part.Approval = &uiApproval{ID: chunk.ApprovalID, Signature: chunk.Signature, Descriptor: chunk.ApprovalDescriptor, InputSchemaInput: chunk.InputSchemaInput}
		s.emit(asksApproval(chunk.ApprovalID, cmp.Or(part.ToolName, strings.TrimPrefix(part.Type, "tool-")), part.Input))
		if s.turn.Status == transcript.Completed {
			s.turn.Status = transcript.Waiting
		}
	case "tool-output-available":
		if !chunk.Preliminary {
			part.State, part.Output = "output-available", chunk.Output
			s.emit(returns(id, transcript.Completed, chunk.Output))
		}
	case "tool-input-error", "tool-output-error":
		if part.State != "output-error" {
			part.State, part.ErrorText = "output-error", cmp.Or(chunk.ErrorText, new(""))
			s.emit(returns(id, transcript.Failed, wire.Encode(part.ErrorText)))
		}
	case "tool-output-denied":
		// A denial of our own was recorded when it was sent.
		if part.Approval == nil || part.Approval.Approved == nil || *part.Approval.Approved {
			s.emit(returns(id, transcript.Rejected, nil))
		}
		part.State = "output-denied"
	}
	return nil
}
