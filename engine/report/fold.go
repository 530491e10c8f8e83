package report

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/wasmeval/wasmeval/hostfns/record"
)

const (
	shownOfAKind = 3
	shownInAll   = 20
	listedKinds  = 8
	// mostKinds bounds memory when every problem is different.
	mostKinds = 1000
)

// folder keeps a flood of like problems from burying the unlike ones.
type folder struct {
	byKey map[problemKey]*problemKind
	kinds []*problemKind
	shown int
	// hidden counts problems of any kind that were not shown.
	hidden int
}

// problemKey is what like problems share.
type problemKey struct {
	outcome          record.Outcome
	agent, what, loc string
}

type problemKind struct {
	problemKey
	title         string
	shown, hidden int
}

// admit reports whether a problem should be shown in full.
func (f *folder) admit(result *record.Result) bool {
	kind := f.kind(result)
	if kind.shown < shownOfAKind && f.shown < shownInAll {
		kind.shown++
		f.shown++
		return true
	}
	kind.hidden++
	f.hidden++
	return false
}

func (f *folder) kind(result *record.Result) *problemKind {
	key, title := problemKey{outcome: result.Outcome, agent: result.Agent}, ""
	if result.Error != nil {
		title = errorText(result.Error)
		key.what = likeness(title)
	} else if missed := culprit(result); missed != nil {
		title, _, _ = strings.Cut(missed.Name, "(")
		key.what, key.loc = title, blame(result)
	}
	kind := f.byKey[key]
	if kind != nil {
		return kind
	}
	kind = &problemKind{problemKey: key, title: title}
	if f.byKey == nil {
		f.byKey = map[problemKey]*problemKind{}
	}
	if len(f.kinds) < mostKinds {
		f.byKey[key], f.kinds = kind, append(f.kinds, kind)
	}
	return kind
}

// likeness is a message without the numbers and quotations that vary from one
// attempt to the next.
func likeness(message string) string {
	message, _, _ = strings.Cut(clip(message, 60), `"`)
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, message)
}

// folded writes what was not shown, the commonest kind first.
func (p *page) folded(f *folder) {
	if f.hidden == 0 {
		return
	}
	p.line(0, p.paint.in(bold, count(f.hidden)+" more not shown in full"))
	kinds := slices.Clone(f.kinds)
	slices.SortStableFunc(kinds, func(a, b *problemKind) int { return cmp.Compare(b.hidden, a.hidden) })
	nameAgents := slices.ContainsFunc(kinds, func(kind *problemKind) bool { return kind.agent != kinds[0].agent })
	rest := f.hidden
	for _, kind := range kinds[:min(len(kinds), listedKinds)] {
		if kind.hidden > 0 {
			symbol, s := mark(kind.outcome)
			agent := ""
			if nameAgents {
				agent = p.paint.in(magenta, clip(Inline(kind.agent), nameColumns))
			}
			p.line(2, p.paint.in(s, symbol)+" "+count(kind.hidden)+" × "+clip(Inline(kind.title), 100), agent,
				p.paint.in(cyan, clip(Inline(p.locate(kind.loc)), briefColumns)))
			rest -= kind.hidden
		}
	}
	if rest > 0 {
		p.line(2, p.paint.in(dim, "… and "+count(rest)+" of other kinds"))
	}
	p.line(0)
}
