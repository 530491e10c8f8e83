package agent

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// demoRule answers a prompt that matches its pattern, given the pattern's groups.
type demoRule struct {
	pattern *regexp.Regexp
	answer  func(session *demoSession, groups []string)
}

const (
	properName = `([A-Z][\pL'-]+(?: [A-Z][\pL'-]+)*)`
	operand    = `[( ]*-?\d+(?:\.\d+)?[) ]*`
)

// The first rule that matches wins.
var demoRules = sync.OnceValue(func() []demoRule {
	return []demoRule{
		{regexp.MustCompile(`(?i)\brefund\b.*?\border #?([\w-]+)`), (*demoSession).refund},
		{regexp.MustCompile(`(?i)\bdelete (?:the )?(?:file )?(\S*[^\s.,!?])`), (*demoSession).remove},
		{regexp.MustCompile(`(?i:\bweather\b.*?\b(?:in|for)) ` + properName), (*demoSession).weather},
		{regexp.MustCompile(operand + `(?:(?:[-+*/×]|plus|minus|times|divided by)` + operand + `)+`), (*demoSession).calculate},
		{regexp.MustCompile(`(?i)\bwhat(?: is|'s) my name\b`), (*demoSession).recall},
		{regexp.MustCompile(`(?i:\b(?:my name is|I am|I'm|call me)) ` + properName), (*demoSession).meet},
		{regexp.MustCompile(`(?i)\b(?:hello|hi|hey|good (?:morning|afternoon|evening))\b`), (*demoSession).greet},
	}
})

// demoFields finds the value of a schema's property, by its name.
var demoFields = sync.OnceValue(func() map[string]*regexp.Regexp {
	return map[string]*regexp.Regexp{
		"name":     regexp.MustCompile(`(?i:\b(?:name is|I am|I'm|this is|contact|from|for)):? ` + properName),
		"email":    regexp.MustCompile(`([\w.+-]+@[\w-]+(?:\.[\w-]+)+)`),
		"phone":    regexp.MustCompile(`(\+?\d[\d -]{5,}\d)`),
		"city":     regexp.MustCompile(`\b(?:in|to) ` + properName),
		"orderId":  regexp.MustCompile(`(?i)\border #?([\w-]*\d[\w-]*):`),
		"quantity": regexp.MustCompile(`(?:^|\s)(\d+) (?:x )?[a-z]`),
		"item":     regexp.MustCompile(`(?:^|\s)\d+ (?:x )?([a-z][a-z ]*?)(?: (?:for|to|at|in)\b|[^a-z ]|$)`),
		"total":    regexp.MustCompile(`\$(\d+(?:\.\d+)?)`),
	}
})

var demoWeather = map[string]struct {
	celsius    int
	conditions string
}{"Paris": {18, "sunny"}, "London": {12, "rainy"}, "Tokyo": {22, "cloudy"}, "New York": {15, "windy"}, "Oslo": {-3, "snowy"}}

// demoSession is a small rule-based assistant for the example packs.
type demoSession struct {
	name  string
	calls int
	// held is the call that waits for approval, and done what to say once it has run.
	held, done string
	turn       transcript.Turn
}

func openDemo(*setup) (backend, error) {
	return offline(func() Session { return responder(new(demoSession).answer) }), nil
}

func (s *demoSession) answer(input transcript.Input) (transcript.Turn, error) {
	s.turn = transcript.Turn{Status: transcript.Completed, Usage: &transcript.Usage{CostUSD: new(0.0)}}
	if s.held != "" {
		s.resolve(input)
	}
	switch {
	case len(input.Responses) > 0:
	case input.Schema != nil:
		s.extract(input)
	case len(input.Files) > 0:
		file := input.Files[0]
		s.say("I received %s (%s, %d bytes).", file.Filename, file.MimeType, len(file.Data))
	default:
		s.follow(input.Text)
	}
	return s.turn, nil
}

func (s *demoSession) follow(prompt string) {
	for _, rule := range demoRules() {
		if groups := rule.pattern.FindStringSubmatch(prompt); groups != nil {
			rule.answer(s, groups)
			return
		}
	}
	s.say("Sorry, I can't help with that. I can do arithmetic, look up the weather, refund an order or delete a file.")
}

func (s *demoSession) add(event transcript.Event) { s.turn.Events = append(s.turn.Events, event) }

func (s *demoSession) say(format string, args ...any) { s.add(says(fmt.Sprintf(format, args...))) }

func (s *demoSession) call(name string, input wire.Raw) string {
	s.calls++
	id := "call-" + strconv.Itoa(s.calls)
	s.add(calls(id, name, input))
	return id
}

func (s *demoSession) greet([]string) {
	if s.name == "" {
		s.say("Hello! How can I help?")
	} else {
		s.say("Hello, %s! How can I help?", s.name)
	}
}

func (s *demoSession) meet(groups []string) {
	s.name = groups[1]
	s.greet(nil)
}

func (s *demoSession) recall([]string) {
	if s.name == "" {
		s.say("I don't know your name yet.")
	} else {
		s.say("Your name is %s.", s.name)
	}
}

func (s *demoSession) weather(groups []string) {
	city := groups[1]
	id := s.call("get_weather", wire.Encode(object{"city": city}))
	report, known := demoWeather[city]
	if !known {
		s.add(returns(id, transcript.Failed, wire.Encode("unknown city")))
		s.say("Sorry, I have no weather for %s.", city)
		return
	}
	s.add(returns(id, transcript.Completed, wire.Encode(object{"celsius": report.celsius, "conditions": report.conditions})))
	s.say("It is %d°C and %s in %s.", report.celsius, report.conditions, city)
}

func (s *demoSession) calculate(groups []string) {
	expression := strings.NewReplacer("plus", "+", "minus", "-", "times", "*", "×", "*", "divided by", "/").Replace(strings.TrimSpace(groups[0]))
	id := s.call("calculator", wire.Encode(object{"expression": expression}))
	value, valid := evaluate(expression)
	if !valid {
		s.add(returns(id, transcript.Failed, wire.Encode("not a valid expression")))
		s.say("Sorry, I can't work that out.")
		return
	}
	number := strconv.FormatFloat(value, 'f', -1, 64)
	s.add(returns(id, transcript.Completed, wire.Raw(number)))
	s.say("%s = %s", expression, number)
}

func (s *demoSession) refund(groups []string) {
	s.hold("refund_order", object{"orderId": groups[1]}, "I have refunded order "+groups[1]+".")
}

func (s *demoSession) remove(groups []string) {
	s.hold("delete_file", object{"path": groups[1]}, "I have deleted "+groups[1]+".")
}

func (s *demoSession) hold(name string, input object, done string) {
	s.held, s.done = s.call(name, wire.Encode(input)), done
	s.add(asksApproval(s.held, name, wire.Encode(input)))
	s.turn.Status = transcript.Waiting
}

func (s *demoSession) resolve(input transcript.Input) {
	id := s.held
	s.held = ""
	if approved, _ := approval(input, id); approved {
		s.add(returns(id, transcript.Completed, wire.Encode(object{"ok": true})))
		s.say("%s", s.done)
		return
	}
	s.add(returns(id, transcript.Rejected, nil))
	if len(input.Responses) > 0 {
		s.say("Understood. I have cancelled that and changed nothing.")
	}
}

func (s *demoSession) extract(input transcript.Input) {
	var schema struct {
		Properties map[string]struct {
			Type any `json:"type"`
		} `json:"properties"`
	}
	if wire.Unmarshal(input.Schema, &schema) != nil || len(schema.Properties) == 0 {
		fail(&s.turn, "the demo agent fills only the properties of an object schema")
		return
	}
	data := object{}
	for name, property := range schema.Properties {
		pattern, known := demoFields()[name]
		if !known {
			continue
		}
		if groups := pattern.FindStringSubmatch(input.Text); groups != nil {
			data[name] = groups[1]
			if number, err := strconv.ParseFloat(groups[1], 64); err == nil && (property.Type == "number" || property.Type == "integer") {
				data[name] = number
			}
		}
	}
	s.turn.Data = wire.Encode(data)
	s.say("%s", s.turn.Data)
}
