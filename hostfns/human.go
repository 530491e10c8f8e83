package hostfns

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmeval/wasmeval/hostfns/check"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

const mostSuggestedOptions = 16

// answer is a person's reply to an input request: a bare string, or an object that names the request.
type answer struct {
	bare  *string
	named namedAnswer
}

type namedAnswer struct {
	RequestID string  `json:"requestId"`
	OptionID  *string `json:"optionId"`
	Text      *string `json:"text"`
}

func (a *answer) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == '"' {
		return json.UnmarshalDecode(decoder, &a.bare)
	}
	return json.UnmarshalDecode(decoder, &a.named)
}

// pendingRequests are those of the latest turn, until the next send.
func (a *Attempt) pendingRequests(s *session) ([]*transcript.InputRequest, error) {
	if len(s.Turns) == 0 || s.unanswered != nil {
		return nil, nil
	}
	latest := s.Turns[len(s.Turns)-1]
	if err := a.config.Tank.Charge(uint64(turnSize(latest.Turn))); err != nil {
		return nil, err
	}
	var requests []*transcript.InputRequest
	for i := range latest.Events {
		if latest.Events[i].Type == transcript.InputRequested {
			requests = append(requests, latest.Events[i].Request)
		}
	}
	return requests, nil
}

func (a *Attempt) findRequest(s *session, filter *check.Filter) ([]byte, error) {
	pending, err := a.pendingRequests(s)
	if err != nil {
		return nil, err
	}
	if filter == nil {
		filter = &check.Filter{}
	}
	a.parsedBytes += len(pending) * entryBytes
	scorer := a.scorer()
	scorer.PrepareFilter(filter)
	var found []*transcript.InputRequest
	return a.inquire(a.sideQueryID(), &inquiry{
		scorer: scorer,
		evaluate: func(scorer *check.Scorer) check.Score {
			found = scorer.Select(filter, pending)
			return check.Score{}
		},
		conclude: func(check.Score) ([]byte, error) {
			if len(found) != 1 {
				return nil, catchable(fault.New(fault.Guest, "expected exactly 1 matching input request, but found %d among %d pending", len(found), len(pending)))
			}
			return a.valueReply("request", found[0])
		},
	})
}

// answerRequests fills in the input for respond or respondAll.
func (a *Attempt) answerRequests(s *session, r *sendRequest, input *transcript.Input) error {
	pending, err := a.pendingRequests(s)
	if err != nil {
		return err
	}
	answers := r.Answers
	if r.Op == "respondAll" {
		answers = make([]answer, len(pending))
		for i, request := range pending {
			answers[i].named = namedAnswer{RequestID: request.ID, OptionID: &r.OptionID}
		}
	}
	responses, invalid := responsesTo(pending, answers)
	if invalid != nil {
		return catchable(invalid)
	}
	texts := make([]string, len(responses))
	for i, response := range responses {
		texts[i] = cmp.Or(response.OptionID, response.Text)
	}
	input.Text, input.Responses = strings.Join(texts, "\n"), responses
	return nil
}

func responsesTo(pending []*transcript.InputRequest, answers []answer) ([]transcript.Response, *fault.Error) {
	if len(pending) == 0 {
		return nil, fault.New(fault.Guest, "there is nothing to respond to: the agent has no pending input request")
	}
	if len(answers) == 0 {
		return nil, fault.New(fault.Guest, "respond needs an answer")
	}
	open := map[string]*transcript.InputRequest{}
	for _, request := range pending {
		open[request.ID] = request
	}
	responses := make([]transcript.Response, len(answers))
	for i, given := range answers {
		if given.bare != nil && len(answers) != len(pending) {
			return nil, fault.New(fault.Guest, "cannot pair %d answers with %d pending input requests", len(answers), len(pending)).
				WithHint("give one answer for each request, in order, or name the request in each answer")
		}
		named := given.named
		if given.bare != nil {
			if named = (namedAnswer{RequestID: pending[i].ID, Text: given.bare}); pending[i].Offers(*given.bare) {
				named.OptionID = given.bare
			}
		}
		var invalid *fault.Error
		if responses[i], invalid = named.respondTo(open[named.RequestID]); invalid != nil {
			return nil, invalid
		}
		delete(open, named.RequestID)
	}
	return responses, nil
}

func (n namedAnswer) respondTo(request *transcript.InputRequest) (transcript.Response, *fault.Error) {
	response := transcript.Response{RequestID: n.RequestID}
	switch {
	case n.RequestID == "":
		return response, fault.New(fault.Guest, "an input request without an id cannot be answered")
	case request == nil:
		return response, fault.New(fault.Guest, "the input request %.80q is not pending, or is answered twice", n.RequestID)
	case n.OptionID != nil && !request.Offers(*n.OptionID):
		var offered []string
		for _, option := range request.Options[:min(len(request.Options), mostSuggestedOptions)] {
			offered = append(offered, check.Shorten(option.ID, longestLabel))
		}
		return response, fault.New(fault.Guest, "the input request %.80q does not offer %.80q", n.RequestID, *n.OptionID).
			WithHint("%s", fault.Suggest(*n.OptionID, offered))
	case n.OptionID != nil:
		response.OptionID = *n.OptionID
	case n.Text != nil:
		response.Text = *n.Text
	default:
		return response, fault.New(fault.Guest, "an answer needs an optionId or a text")
	}
	return response, nil
}
