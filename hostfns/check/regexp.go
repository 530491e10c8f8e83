package check

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const (
	longestRegexp = 16 << 10
	// largestRegexps bounds the memory of the expressions that one assertion compiles.
	largestRegexps = 200_000

	fuelPerRegexpByte        = 1_000
	fuelPerUnicodeClass      = 200_000
	fuelPerFoldedRange       = 10_000_000
	fuelPerRegexpInstruction = 500
	// fuelPerRegexpStep is for one instruction on one byte: RE2's worst case.
	fuelPerRegexpStep = 4

	mostSharedRegexps   = 512
	largestSharedRegexp = 2_000
)

type expression struct {
	*regexp.Regexp
	instructions int
	// size adds the ranges of character classes, which cost memory but little time.
	size int
}

// sharedRegexps spares each attempt of a run from compiling the same small
// expressions. They are charged for all the same.
var sharedRegexps struct {
	bySource sync.Map
	count    atomic.Int64
}

func (s *Scorer) search(source, subject string) bool {
	compiled := s.compile(source)
	return compiled != nil && buy(s, (len(subject)+1)*compiled.instructions*fuelPerRegexpStep, func() bool { return compiled.MatchString(subject) })
}

func (s *Scorer) compile(source string) *expression {
	if !s.spend(fuelPerStep + len(source)) {
		return nil
	}
	if compiled := s.regexps[source]; compiled != nil {
		return compiled
	}
	if len(source) > longestRegexp {
		s.refuse("a regular expression of %d bytes is too long; the most is %d", len(source), longestRegexp)
	}
	if !s.spend(parsingFuel(source)) {
		return nil
	}
	compiled := s.measure(source)
	if s.regexpSize += compiled.size; s.regexpSize > largestRegexps {
		s.refuse("the regular expression /%s/ is too large", Shorten(source, shownLabel))
	}
	if !s.spend(compiled.size * fuelPerRegexpInstruction) {
		return nil
	}
	if compiled.Regexp == nil {
		if compiled.Regexp, s.err = regexp.Compile(source); s.err != nil {
			return nil
		}
		if compiled.size <= largestSharedRegexp && sharedRegexps.count.Add(1) <= mostSharedRegexps {
			sharedRegexps.bySource.Store(source, compiled)
		}
	}
	if s.regexps == nil {
		s.regexps = map[string]*expression{}
	}
	s.regexps[source] = compiled
	return compiled
}

// measure sizes an expression without compiling it, unless it is compiled already.
func (s *Scorer) measure(source string) *expression {
	if shared, found := sharedRegexps.bySource.Load(source); found {
		return shared.(*expression)
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		s.fail(fault.New(fault.Guest, "%s", Shorten(err.Error(), shownValue)).
			WithHint("the host's regular expressions are RE2, which has no lookaround or backreferences"))
		return &expression{}
	}
	instructions, ranges := sizeOf(tree)
	return &expression{instructions: instructions, size: instructions + ranges/8}
}

// parsingFuel allows for the two things that make a short expression slow to
// parse: Unicode classes, and folding the case of a wide range.
func parsingFuel(source string) int {
	fuel := len(source)*fuelPerRegexpByte + (strings.Count(source, `\p`)+strings.Count(source, `\P`))*fuelPerUnicodeClass
	if strings.Contains(source, "(?") {
		for i := 0; i+1 < len(source); i++ {
			if source[i] == '-' && (source[i+1] >= utf8.RuneSelf || strings.HasPrefix(source[i+1:], `\x{`)) {
				fuel += fuelPerFoldedRange
			}
		}
	}
	return fuel
}

func sizeOf(tree *syntax.Regexp) (instructions, ranges int) {
	instructions = 1
	if tree.Op == syntax.OpLiteral {
		instructions = len(tree.Rune)
	} else {
		ranges = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		subInstructions, subRanges := sizeOf(sub)
		instructions, ranges = instructions+subInstructions, ranges+subRanges
	}
	if tree.Op == syntax.OpRepeat {
		instructions *= max(tree.Min, tree.Max, 1)
	}
	return instructions, ranges
}
