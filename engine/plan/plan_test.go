package plan

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

var listing = &pack.Listing{Evals: []pack.Entry{
	{ID: "sums", Count: new(3), Tags: []string{"math"}},
	{ID: "row/10000"}, {ID: "row/9999"},
	{ID: "greet/formal", Tags: []string{"smoke", "math"}},
	{ID: "greeting"},
	{ID: "none", Count: new(0)},
}}

func ids(p *Plan) (ids []string) {
	for eval := range p.EachEval() {
		ids = append(ids, eval.ID)
	}
	return ids
}

func TestSelection(t *testing.T) {
	for want, selection := range map[string]Selection{
		"greet/formal greeting row/9999 row/10000 sums/0000 sums/0001 sums/0002": {},
		"greet/formal":                  {Prefixes: []string{"greet/"}},
		"greeting sums/0000 sums/0002":  {Prefixes: []string{"sums/0002", "greeting", "sums/0000", "sums/0002"}},
		"sums/0000 sums/0001 sums/0002": {Prefixes: []string{"sums", "sums/0001", "greeting"}, Tags: []string{"math"}},
	} {
		p, err := New(listing, selection, 1, 1, Shard{})
		if err != nil || strings.Join(ids(p), " ") != want {
			t.Errorf("%+v: got %v, %v; want %s", selection, ids(p), err, want)
		}
	}
}

func TestSelectingNothingIsAnError(t *testing.T) {
	for want, selection := range map[string]Selection{
		`did you mean "greeting"?`: {Prefixes: []string{"sums", "greetings"}},
		`did you mean "sums"?`:     {Prefixes: []string{"sum"}},
		`prefix "sums/0003"`:       {Prefixes: []string{"sums/0003"}},
		`did you mean "smoke"?`:    {Tags: []string{"smok"}},
		"no eval matches all":      {Prefixes: []string{"sums"}, Tags: []string{"smoke"}},
		"has no rows":              {Prefixes: []string{"none"}},
	} {
		_, err := New(listing, selection, 1, 1, Shard{})
		if coded, _ := errors.AsType[*fault.Error](err); coded == nil || !strings.Contains(coded.Message+coded.Hint, want) {
			t.Errorf("%+v: got %#v, want %s", selection, err, want)
		}
	}
}

func TestShardsAreBalancedAndCoverThePlanOnce(t *testing.T) {
	whole, _ := New(listing, Selection{}, 2, 3, Shard{})
	for count := 1; count <= 9; count++ {
		var seqs []int
		for index := 1; index <= count; index++ {
			p, err := New(listing, Selection{}, 2, 3, Shard{index, count})
			if err != nil {
				t.Fatal(err)
			}
			own, byEntry := slices.Collect(p.Seqs(0, p.End())), 0
			for _, evals := range p.Entries() {
				byEntry += evals
			}
			if len(own) != p.Size() || byEntry != p.Evals() || p.Evals() < 7/count || p.Evals() > (7+count-1)/count {
				t.Errorf("shard %d/%d has %d attempts of %d evals", index, count, len(own), p.Evals())
			}
			seqs = append(seqs, own...)
		}
		if !slices.Equal(slices.Sorted(slices.Values(seqs)), slices.Collect(whole.Seqs(0, whole.End()))) {
			t.Errorf("%d shards hold %v", count, seqs)
		}
	}
	if slot := whole.Slot(5*6 + 3 + 1); slot.ID != "sums/0001" || slot.Row != 1 || slot.EntryIndex != 0 || slot.Column != 1 || slot.Attempt != 2 {
		t.Errorf("got %+v", slot)
	}
}

func TestParseShard(t *testing.T) {
	if shard, err := ParseShard("2/3"); err != nil || shard != (Shard{2, 3}) {
		t.Errorf("got %v, %v", shard, err)
	}
	for _, text := range []string{"0/3", "4/3", "0/0", "1", "a/b", "-1/2"} {
		if _, err := ParseShard(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}
