package check

import (
	"context"

	"github.com/wasmeval/wasmeval/hostfns/abandon"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/nesting"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// The price of the host's work. A unit of fuel buys about a nanosecond.
const (
	// FuelPerByte is for reading, copying or writing a byte of a message.
	FuelPerByte     = 4
	fuelPerValue    = 250
	fuelPerStep     = 40
	fuelPerDigit    = 16
	fuelPerRational = 20_000
	fuelPerEditCell = 2
)

// bytesPerValue is about what a parsed value takes in the host's memory.
const bytesPerValue = 128

// Score is the measure of one assertion.
type Score struct {
	Value float64
	// Expected and Actual are filled when Value is below 1.
	Expected, Actual string
	Detail           string
	// Own means that the guest's code had a say.
	Own bool
	// unmeasured marks a 0 for want of anything to measure, which negation must not turn into 1.
	unmeasured bool
}

// Scorer does one piece of scoring for an attempt. After its first error it
// does no more work, and its results mean nothing.
//
// Scoring that needs the guest's predicates is done twice: once to gather every
// question, and again, after Answer, along the same path.
type Scorer struct {
	// Context cuts long work short. It may be nil.
	Context context.Context
	Tank    *limits.Tank
	Limits  limits.Limits
	// ParsedBytes is about the memory that the results of Parse have taken.
	ParsedBytes int

	err       error
	questions []byte
	asked     int
	answers   []bool
	// foreseen means that the answers came before the questions.
	foreseen bool
	regexps  map[string]*expression
	// regexpSize is the total size of regexps.
	regexpSize int
}

// buy pays for a library's work, which cannot be cancelled, and does it.
func buy[Result any](s *Scorer, fuel int, work func() Result) (result Result) {
	const brief = 10_000_000
	switch {
	case !s.spend(fuel):
	case fuel < brief || s.Context == nil:
		result = work()
	default:
		result, s.err = abandon.On(s.Context, func() (Result, error) { return work(), nil })
	}
	return result
}

// Err returns what kept the Scorer from finishing.
func (s *Scorer) Err() error { return s.err }

// Questions returns the JSON array that the guest must answer, or nil.
func (s *Scorer) Questions() []byte {
	if s.questions == nil {
		return nil
	}
	questions := append(s.questions, ']')
	s.questions, s.regexps, s.regexpSize = nil, nil, 0
	return questions
}

// Answer takes the guest's answers. The scoring must then be repeated.
func (s *Scorer) Answer(answers []bool) error {
	if len(answers) != s.asked {
		return fault.New(fault.Guest, "got %d answers to %d questions", len(answers), s.asked)
	}
	s.answers, s.asked = answers, 0
	return nil
}

// Foresee takes the answers, if any, of a guest that knows what it would be asked.
func (s *Scorer) Foresee(answers []bool) { s.answers, s.foreseen = answers, answers != nil }

// ask puts a value, as JSON, to one of the guest's predicates.
func (s *Scorer) ask(asked *Value, value []byte) bool {
	if !s.spend(fuelPerValue + len(value)*FuelPerByte) {
		return false
	}
	if s.asked++; s.answers != nil {
		if s.asked > len(s.answers) {
			s.refuse("got %d answers, and there are more questions", len(s.answers))
			return false
		}
		return s.answers[s.asked-1]
	}
	separator := byte(',')
	if s.questions == nil {
		separator = '['
	}
	s.questions = append(append(append(s.questions, separator), `{"fn":`...), asked.items[0].text...)
	if value != nil {
		s.questions = append(append(s.questions, `,"value":`...), value...)
	}
	s.questions = append(s.questions, '}')
	if uint64(len(s.questions)) > s.Limits.Get(limits.MessageBytes) {
		s.err = s.Limits.Exceeded(limits.MessageBytes)
	}
	return true
}

func (s *Scorer) spend(fuel int) bool {
	if s.err == nil {
		s.err = s.Tank.Charge(uint64(fuel))
	}
	return s.err == nil
}

func (s *Scorer) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *Scorer) refuse(format string, args ...any) {
	if s.err == nil {
		s.err = fault.New(fault.Guest, format, args...)
	}
}

// Admit charges for parsing JSON, and refuses what is too deep or would take
// too much memory once parsed. It returns about how much that is.
func Admit(tank *limits.Tank, bounds limits.Limits, json []byte) (memory int, err error) {
	if err := tank.Charge(uint64(len(json)) * FuelPerByte); err != nil {
		return 0, err
	}
	values, err := nesting.Count(json)
	if err != nil {
		return 0, fault.New(fault.Guest, "%w", err)
	}
	// However low the limit, there is room for the keys of a request.
	if most := bounds.Get(limits.MessageBytes); uint64(len(json)) > most || uint64(values) > most/bytesPerValue+32 {
		return 0, bounds.Exceeded(limits.MessageBytes)
	}
	return len(json) + values*bytesPerValue, tank.Charge(uint64(values) * fuelPerValue)
}

// Parse reads JSON from an agent, in which tags mean nothing. Nil is undefined.
func (s *Scorer) Parse(json wire.Raw) *Value {
	var parsed Value
	if json != nil && s.err == nil {
		var memory int
		if memory, s.err = Admit(s.Tank, s.Limits, json); s.err == nil {
			s.ParsedBytes += memory
			s.err = wire.Unmarshal(json, &parsed)
		}
	}
	return &parsed
}

func scoreOf(met bool) Score {
	if met {
		return Score{Value: 1}
	}
	return Score{}
}
