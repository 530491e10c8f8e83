package check

import (
	"slices"

	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

// Filter picks among the questions that an agent has put to a person.
type Filter struct {
	ID        Value    `json:"id"`
	Prompt    Value    `json:"prompt"`
	Display   Value    `json:"display"`
	Action    Value    `json:"action"`
	OptionIDs []string `json:"optionIds"`
	Input     Value    `json:"input"`
}

// PrepareFilter checks a filter as the guest sent it, and readies it for Select.
func (s *Scorer) PrepareFilter(f *Filter) {
	for _, pattern := range []*Value{&f.ID, &f.Prompt, &f.Display, &f.Action} {
		if pattern.Defined() {
			s.prepareTextPattern("a request filter", pattern)
		}
	}
	s.fail(f.Input.resolve(false))
	if f.Input.Defined() && f.Input.kind != object {
		s.refuse("a request filter's input must be an object, not %s", show(&f.Input))
	}
}

// Select returns the requests that a prepared filter matches.
func (s *Scorer) Select(f *Filter, requests []*transcript.InputRequest) []*transcript.InputRequest {
	var selected []*transcript.InputRequest
	for _, request := range requests {
		if !s.spend(fuelPerStep*(1+len(f.OptionIDs)*(1+len(request.Options)))) ||
			slices.ContainsFunc(f.OptionIDs, func(id string) bool { return !request.Offers(id) }) || !s.hasInput(&f.Input, request) {
			continue
		}
		// Every pattern is tried, as the guest's answers go by order.
		met := [...]bool{
			s.matchesText(&f.ID, request.ID), s.matchesText(&f.Prompt, request.Prompt),
			s.matchesText(&f.Display, request.Display), s.matchesText(&f.Action, request.Action),
		}
		if !slices.Contains(met[:], false) {
			selected = append(selected, request)
		}
	}
	return selected
}

func (s *Scorer) hasInput(wanted *Value, request *transcript.InputRequest) bool {
	if len(wanted.items) == 0 {
		return true
	}
	input := s.Parse(request.Input)
	return !slices.ContainsFunc(wanted.items, func(member Value) bool { return s.differ(&member, input.member(member.key)) != nil })
}
