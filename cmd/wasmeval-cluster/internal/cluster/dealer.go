package cluster

import (
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/spend"
)

const (
	// A batch is sized to take about batchSeconds, but to give a worker at least
	// leastWaves times what it runs at once, so that it is seldom half idle.
	batchSeconds = 10
	leastWaves   = 4
	mostTurns    = 20_000
	// A lost batch is charged its whole lease, so a lease is at most about 1/leastShares of what is left.
	leastShares = 8
	// mostLosses in a row stop a run, as a batch that kills its worker would otherwise kill them all for ever.
	mostLosses = 10
)

// span is the turns of a job from From up to To.
type span struct{ From, To int }

func (s span) size() int { return s.To - s.From }

// batch is an activity's input.
type batch struct {
	Job    string
	Number int
	Turns  span
	// Lease is all that the batch may spend.
	Lease store.Spent
	// Last means that the lease is all that the run has left.
	Last bool
}

// receipt is a batch's result.
type receipt struct {
	Left    []span
	Spent   store.Spent
	Seconds float64
	// Short means that the lease ran out.
	Short bool
	// Stop is an error that any other batch would meet too.
	Stop *fault.Error
}

// terms are what the workers agree to do for a job.
type terms struct {
	// Limit has a USD of 0 if there is no budget.
	Limit       store.Spent
	Concurrency int
}

// dealer sizes batches and their leases, which never add up to more than the run has left.
type dealer struct {
	terms
	Todo  []span
	Spent store.Spent
	Stop  *fault.Error
	// Paid is what the Done turns were seen to cost, and Cost a cautious guess at the next one's share of Limit.
	Paid store.Spent
	Done int
	Cost float64
	// Size is the number of turns that suits a batch, by how long they take.
	Size, Dealt, Losses int

	out []batch
}

func plus(a, b store.Spent) store.Spent {
	return store.Spent{Tokens: a.Tokens + b.Tokens, USD: a.USD + b.USD}
}

func minus(a, b store.Spent) store.Spent { return plus(a, store.Spent{Tokens: -b.Tokens, USD: -b.USD}) }

// share is how much of the limit an amount is, in tokens or in money, whichever is more.
func (d *dealer) share(amount store.Spent) float64 {
	share := float64(amount.Tokens) / float64(d.Limit.Tokens)
	if d.Limit.USD > 0 {
		share = max(share, amount.USD/d.Limit.USD)
	}
	return share
}

// deal returns the next batch, unless there is none or it must wait for one that is out.
func (d *dealer) deal() (next batch, dealt bool) {
	// Under a limit of the operator's, one turn shows what the rest will cost.
	probing := d.Done == 0 && (d.Limit.USD > 0 || d.Limit.Tokens < spend.DefaultMaxTokens)
	if d.Stop != nil || len(d.Todo) == 0 || probing && len(d.out) > 0 {
		return next, false
	}
	claimed := d.Spent
	for _, other := range d.out {
		claimed = plus(claimed, other.Lease)
	}
	free := 1 - d.share(claimed)
	lease := max(free/float64(max(leastShares, 2*(len(d.out)+1))), 2*d.Cost)
	next.Lease = store.Spent{Tokens: int64(lease * float64(d.Limit.Tokens)), USD: lease * d.Limit.USD}
	if next.Last = lease >= free || next.Lease.Tokens < 1; next.Last {
		if len(d.out) > 0 {
			return next, false
		}
		if typical := d.share(d.Paid) / float64(max(d.Done, 1)); free <= 0 || free < typical*(1-1e-9) {
			d.Stop = d.exhausted()
			return next, false
		}
		next.Lease = minus(d.Limit, d.Spent)
	}
	size := d.sizeByTime()
	if probing {
		size = 1
	} else if d.Cost > 0 {
		size = max(int(min(float64(size), lease/(2*d.Cost))), 1)
	}
	first := &d.Todo[0]
	next.Turns = span{first.From, min(first.From+size, first.To)}
	if first.From = next.Turns.To; first.size() == 0 {
		d.Todo = d.Todo[1:]
	}
	d.Dealt++
	next.Number = d.Dealt
	d.out = append(d.out, next)
	return next, true
}

// sizeByTime shrinks batches towards the end of the run, so that the workers finish together.
func (d *dealer) sizeByTime() int {
	left := 0
	for _, todo := range d.Todo {
		left += todo.size()
	}
	waves := min(d.Size, left/(2*(len(d.out)+1))) / d.Concurrency
	return max(waves, 1) * d.Concurrency
}

// settle takes back a batch that a worker has answered for.
func (d *dealer) settle(ended batch, answer receipt) {
	d.takeBack(ended, answer.Spent, answer.Left...)
	done := ended.Turns.size()
	for _, left := range answer.Left {
		done -= left.size()
	}
	cost := d.share(answer.Spent) / float64(max(done, 1))
	if done > 0 {
		d.Paid, d.Done, d.Losses = plus(d.Paid, answer.Spent), d.Done+done, 0
		inTime := int(min(float64(done)*batchSeconds/max(answer.Seconds, 1e-3), mostTurns))
		d.Size = max(min(inTime, 8*max(d.Size, done)), leastWaves*d.Concurrency)
	} else if answer.Short {
		cost = max(cost, d.share(ended.Lease))
	}
	d.Cost = max(cost, (cost+d.Cost)/2)
	switch {
	case d.Stop != nil:
	case answer.Stop != nil:
		d.Stop = answer.Stop
	case answer.Short && ended.Last:
		d.Stop = d.exhausted()
	}
}

// lose takes back a batch whose worker may have spent all of its lease.
func (d *dealer) lose(lost batch, why error) {
	d.takeBack(lost, lost.Lease, lost.Turns)
	if d.Losses++; d.Losses >= mostLosses+len(d.out) && d.Stop == nil {
		d.Stop = fault.New(fault.Usage, "%d batches in a row were lost; the last one: %v", d.Losses, why).WithHint("read the workers' output")
	}
}

func (d *dealer) takeBack(ended batch, spent store.Spent, left ...span) {
	d.out = slices.DeleteFunc(d.out, func(other batch) bool { return other.Number == ended.Number })
	d.Spent, d.Todo = plus(d.Spent, spent), slices.Concat(left, d.Todo)
}

func (d *dealer) exhausted() *fault.Error {
	if d.Limit.USD > 0 && d.Spent.USD/d.Limit.USD >= d.share(d.Spent) {
		return fault.New(fault.Budget, "the budget of $%s leaves no room for another attempt: $%s is spent", humanize.Ftoa(d.Limit.USD), humanize.Ftoa(d.Spent.USD)).
			WithHint("to go on, give the same command a higher --budget, and this run as --out")
	}
	return fault.New(fault.Budget, "the ceiling of %s tokens leaves no room for another attempt: %s are spent", humanize.Comma(d.Limit.Tokens), humanize.Comma(d.Spent.Tokens)).
		WithHint("to go on, give the same command a higher --max-tokens, and this run as --out")
}
