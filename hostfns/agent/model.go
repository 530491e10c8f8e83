package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/remote"
	"github.com/wasmeval/wasmeval/hostfns/spend"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const (
	// mostSteps bounds the requests of one turn.
	mostSteps = 20
	// mediaBytes is what an image or document is taken to add to a prompt, as
	// its tokens do not follow its size.
	mediaBytes = 16 << 10
	notRun     = "The tool was not run."

	truncated = "the reply was cut off at the model's token limit"
	refused   = "the model refused"
	filtered  = "the reply was stopped by a content filter"
)

var errCutStream = errors.New("the stream ended early")

type object = map[string]any

// dialect is one model API. Its history is a list of values that marshal as that API's messages.
type dialect interface {
	// fields are the parts of a request that never change.
	fields(Config) object
	// schemaFields ask for structured output.
	schemaFields(schema wire.Raw) object
	user(transcript.Input) (any, error)
	// answers report on the calls that a step left open.
	answers([]answer) []any
	parse(remote.Reply) (step, error)
}

// step is a model's reply to one request.
type step struct {
	events  []transcript.Event
	history []any
	open    []openCall
	usage   *transcript.Usage
	// problem says why the reply is incomplete.
	problem string
	// silentOnCuts means that the server, like llama.cpp's Responses route, calls a cut reply complete.
	silentOnCuts bool
	// paused means that the model goes on if the history is sent back as it is.
	paused bool
}

// openCall is a tool call, or a request for approval, that the next request must answer.
type openCall struct {
	id, name   string
	isApproval bool
}

type answer struct {
	openCall
	text     string
	approved bool
}

func (s *step) add(events ...transcript.Event) { s.events = append(s.events, events...) }

func (s *step) call(id, name string, input wire.Raw) {
	s.add(calls(id, name, input))
	s.open = append(s.open, openCall{id: id, name: name})
}

// model is an agent behind a model API. It keeps each session's history itself.
type model struct {
	dialect    dialect
	client     *remote.Client
	historyKey string
	preamble   []any
	fields     object
	// head is fields, encoded, up to where the history goes.
	head      []byte
	results   map[string]wire.Raw
	maxOutput int64
}

type modelAPI struct {
	dialect    dialect
	provider   Provider
	route      string
	historyKey string
}

func (s *setup) openModel(api modelAPI) (*model, error) {
	endpoint, err := api.provider.Resolve(s.Config, s.env)
	if err != nil {
		return nil, err
	}
	m := &model{dialect: api.dialect, historyKey: api.historyKey, results: map[string]wire.Raw{}}
	if _, taken := s.Params[api.historyKey]; taken {
		return nil, fault.New(fault.Usage, "params cannot set %s, which holds the conversation", api.historyKey)
	}
	m.fields = merged(merged(samplingFields(s.Config), api.dialect.fields(s.Config)), s.Params)
	if m.head, err = m.encodeHead(m.fields); err != nil {
		return nil, fault.New(fault.Usage, "the agent's settings are not JSON: %w", err)
	}
	for _, name := range []string{"max_tokens", "max_completion_tokens", "max_output_tokens"} {
		var limit int64
		if wire.Unmarshal(wire.Encode(m.fields[name]), &limit) == nil {
			m.maxOutput = max(m.maxOutput, limit)
		}
	}
	for _, tool := range s.Tools {
		if tool.Name == "" {
			return nil, fault.New(fault.Usage, "a tool has no name")
		}
		if tool.Result != nil {
			m.results[tool.Name] = wire.Encode(tool.Result)
		}
	}
	m.client, err = s.connect(remote.Options{
		URL: endpoint.URL(api.route), Header: api.provider.Header(endpoint.Key),
		// Tools that the provider runs can have effects.
		Stateful:     s.Params["tools"] != nil || s.Params["mcp_servers"] != nil,
		KeyHint:      "check the key in " + cmp.Or(endpoint.KeyEnv, "the variable that apiKeyEnv names; without apiKeyEnv, no key is sent to a baseUrl"),
		NotFoundHint: fmt.Sprintf("check the model's name, %q, and the base URL, which ends before %s", s.ModelName(), api.route),
	}, endpoint.Key)
	if err != nil {
		return nil, err
	}
	return m, m.client.Account.RequirePrice()
}

func samplingFields(c Config) object {
	fields := object{"model": c.ModelName()}
	if c.Temperature != nil {
		fields["temperature"] = *c.Temperature
	}
	if c.TopP != nil {
		fields["top_p"] = *c.TopP
	}
	if c.Stream {
		fields["stream"] = true
	}
	return fields
}

func withTools(fields object, tools []Tool, describe func(Tool) object) object {
	var described []any
	for _, tool := range tools {
		described = append(described, describe(tool))
	}
	if described != nil {
		fields["tools"] = described
	}
	return fields
}

// toolSchema is a tool's parameters, which every API requires.
func toolSchema(tool Tool) object {
	if tool.Parameters == nil {
		return object{"type": "object", "properties": object{}}
	}
	return tool.Parameters
}

// merged lays extra over base: objects merge, tools add up, and null removes a field.
func merged(base, extra object) object {
	result := maps.Clone(base)
	for name, value := range extra {
		baseObject, wasObject := result[name].(object)
		extraObject, isObject := value.(object)
		baseList, _ := result[name].([]any)
		extraList, isList := value.([]any)
		switch {
		case value == nil:
			delete(result, name)
		case wasObject && isObject:
			result[name] = merged(baseObject, extraObject)
		case name == "tools" && isList:
			result[name] = slices.Concat(baseList, extraList)
		default:
			result[name] = value
		}
	}
	return result
}

func (m *model) encodeHead(fields object) ([]byte, error) {
	head, err := wire.Marshal(fields)
	if err != nil {
		return nil, err
	}
	if head = head[:len(head)-1]; len(fields) > 0 {
		head = append(head, ',')
	}
	return fmt.Appendf(head, "%q:", m.historyKey), nil
}

func (m *model) NewSession(SessionOptions) Session {
	return &modelSession{model: m, history: m.preamble}
}

func (m *model) Close() error {
	m.client.Close()
	return nil
}

func (m *model) check(ctx context.Context) error {
	_, err := m.NewSession(SessionOptions{}).Send(ctx, transcript.Input{Text: "Reply with the word OK."})
	return err
}

type modelSession struct {
	model   *model
	history []any
	open    []answer
	// mediaDiscount is how much longer the encoded attachments are than they count.
	mediaDiscount int64
}

func (*modelSession) Close() {}

func (s *modelSession) Send(ctx context.Context, input transcript.Input) (transcript.Turn, error) {
	// A turn that ends in an error leaves the history as it was.
	next := *s
	turn, err := next.converse(ctx, input)
	if err == nil {
		*s = next
	}
	return turn, err
}

func (s *modelSession) extend(messages ...any) {
	s.history = append(slices.Clip(s.history), messages...)
}

func (s *modelSession) converse(ctx context.Context, input transcript.Input) (turn transcript.Turn, err error) {
	m := s.model
	head := m.head
	if input.Schema != nil {
		if head, err = m.encodeHead(merged(m.fields, m.dialect.schemaFields(input.Schema))); err != nil {
			return turn, fault.New(fault.Guest, "the schema is not JSON: %w", err)
		}
	}
	turn.Status = transcript.Completed
	if err := s.begin(input, &turn); err != nil {
		return turn, err
	}
	for range mostSteps {
		step, err := s.request(ctx, head)
		if err != nil {
			return turn, err
		}
		turn.Events, turn.Usage = append(turn.Events, step.events...), turn.Usage.Plus(step.usage)
		s.extend(step.history...)
		answered := s.runTools(step, &turn)
		switch {
		case step.problem != "":
			fail(&turn, step.problem)
		case step.paused || answered && len(s.open) > 0:
			s.flush()
			continue
		case len(s.open) == 0 && input.Schema != nil:
			fillData(&turn)
		}
		return turn, nil
	}
	fail(&turn, fmt.Sprintf("the model was still calling tools after %d requests", mostSteps))
	return turn, nil
}

// begin adds the input to the history, after answers to what the last turn left open.
func (s *modelSession) begin(input transcript.Input, turn *transcript.Turn) error {
	s.open = slices.Clone(s.open)
	for i := range s.open {
		if pending := &s.open[i]; pending.isApproval {
			if pending.approved, pending.text = approval(input, pending.id); !pending.approved {
				turn.Events = append(turn.Events, returns(pending.id, transcript.Rejected, nil))
			}
		}
	}
	s.flush()
	if len(input.Responses) > 0 {
		return nil
	}
	message, err := s.model.dialect.user(input)
	for _, file := range input.Files {
		if classify(file) != textFile {
			s.mediaDiscount += int64(len(file.Data))*4/3 - mediaBytes
		}
	}
	s.extend(message)
	return err
}

func (s *modelSession) flush() {
	if len(s.open) > 0 {
		s.extend(s.model.dialect.answers(s.open)...)
		s.open = nil
	}
}

// runTools gives the operator's fixed results, and reports whether every call has one.
func (s *modelSession) runTools(step step, turn *transcript.Turn) (answered bool) {
	answered = true
	for _, call := range step.open {
		text := notRun
		switch result, fixed := s.model.results[call.name]; {
		case call.isApproval:
			answered, turn.Status = false, transcript.Waiting
		case fixed && step.problem == "":
			text = plainText(result)
			turn.Events = append(turn.Events, returns(call.id, transcript.Completed, slices.Clone(result)))
		default:
			answered = false
		}
		s.open = append(s.open, answer{openCall: call, text: text})
	}
	return answered
}

func (s *modelSession) request(ctx context.Context, head []byte) (parsed step, err error) {
	m := s.model
	history, err := wire.Marshal(s.history)
	if err != nil {
		return parsed, fault.New(fault.Agent, "cannot encode the conversation: %w", err)
	}
	body := slices.Concat(head, history, []byte("}"))
	size := spend.Request{InputBytes: int64(len(body)) - s.mediaDiscount, MaxOutputTokens: m.maxOutput}
	reservation, err := m.client.Post(ctx, body, size, func(reply remote.Reply) (err error) {
		parsed, err = m.dialect.parse(reply)
		return err
	})
	if err != nil {
		return parsed, err
	}
	if parsed.usage == nil {
		// The turn has no usage, but the limits must still hold.
		return parsed, reservation.Settle(spend.Estimate(size.InputBytes, int64(len(wire.Encode(parsed.events)))))
	}
	if parsed.silentOnCuts && m.maxOutput > 0 && parsed.usage.OutputTokens == m.maxOutput {
		parsed.problem = truncated
	}
	return parsed, reservation.Settle(parsed.usage)
}
