// Package spend prices tokens, and keeps a run within its token ceiling and budget.
package spend

import (
	"context"
	"math"
	"strconv"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// DefaultMaxTokens is the token ceiling of a run that sets none.
const DefaultMaxTokens = 25_000_000

// roundingUSD keeps a sum of floats that should equal the budget from passing it.
const roundingUSD = 1e-12

// Options are a run's limits on spending.
type Options struct {
	// MaxTokens is DefaultMaxTokens when 0.
	MaxTokens int64
	// BudgetUSD is no limit when 0.
	BudgetUSD float64
	// Prices, by model or "provider/*", come before the built-in ones.
	Prices map[string]Price
	// SpentTokens and SpentUSD are what a resumed run has spent already.
	SpentTokens int64
	SpentUSD    float64
}

type amount struct {
	tokens int64
	usd    float64
}

func (a amount) plus(b amount) amount    { return amount{a.tokens + b.tokens, a.usd + b.usd} }
func (a amount) minus(b amount) amount   { return amount{a.tokens - b.tokens, a.usd - b.usd} }
func (a amount) atLeast(b amount) amount { return amount{max(a.tokens, b.tokens), max(a.usd, b.usd)} }

// Ledger counts what a run's agents and judges spend. It is safe for concurrent use.
type Ledger struct {
	limit  amount
	prices map[string]Price
	// turnstile admits waiting requests in order, so that a large one is not starved.
	turnstile chan struct{}
	settled   chan struct{}

	mu       sync.Mutex
	spent    amount
	reserved amount
	inFlight int
	waiting  int
	refusal  error
}

// NewLedger starts a ledger.
func NewLedger(options Options) *Ledger {
	limit := amount{options.MaxTokens, options.BudgetUSD}
	if limit.tokens <= 0 {
		limit.tokens = DefaultMaxTokens
	}
	if limit.usd <= 0 {
		limit.usd = math.Inf(1)
	}
	return &Ledger{
		limit:     limit,
		prices:    options.Prices,
		spent:     amount{options.SpentTokens, options.SpentUSD},
		turnstile: make(chan struct{}, 1),
		settled:   make(chan struct{}, 1),
	}
}

// Spent returns the totals so far. Tokens of unknown price add nothing to usd.
func (l *Ledger) Spent() (tokens int64, usd float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.spent.tokens, l.spent.usd
}

// Room returns what is left to spend, and whether the operator has set a limit below the default.
func (l *Ledger) Room() (tokens int64, usd float64, tight bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	left := l.limit.minus(l.spent)
	return left.tokens, left.usd, l.isTight()
}

// Allow moves the limits to this far beyond what is spent, and forgets any
// refusal. A ledger with no budget stays without one.
func (l *Ledger) Allow(tokens int64, usd float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.limit.tokens, l.refusal = l.spent.tokens+tokens, nil
	if l.hasBudget() {
		l.limit.usd = l.spent.usd + usd
	}
}

// Exhausted returns a budget error once a limit is used up or has refused a request.
func (l *Ledger) Exhausted() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refusal != nil {
		return l.refusal
	}
	return l.refuse(amount{})
}

func (l *Ledger) hasBudget() bool { return !math.IsInf(l.limit.usd, 1) }

func (l *Ledger) isTight() bool { return l.hasBudget() || l.limit.tokens < DefaultMaxTokens }

// refuse returns an error unless something is left, and at least the given amount.
func (l *Ledger) refuse(next amount) error {
	switch {
	case l.spent.tokens+max(next.tokens, 1) > l.limit.tokens:
		return fault.New(fault.Budget, "the ceiling of %s tokens leaves no room for another request: %s are spent",
			humanize.Comma(l.limit.tokens), humanize.Comma(l.spent.tokens)).
			WithHint("raise it with --max-tokens %d", 2*max(l.limit.tokens, l.spent.tokens+next.tokens))
	case l.spent.usd+max(next.usd, 2*roundingUSD) > l.limit.usd+roundingUSD:
		return fault.New(fault.Budget, "the budget of $%s leaves no room for another request: $%s is spent",
			formatUSD(l.limit.usd), formatUSD(l.spent.usd)).
			WithHint("raise it with --budget %s", formatUSD(2*max(l.limit.usd, l.spent.usd+next.usd)))
	}
	return nil
}

func formatUSD(usd float64) string {
	return strconv.FormatFloat(math.Round(usd*1e9)/1e9, 'f', -1, 64)
}

// admit reserves for a request if it may start now. The caller holds mu.
func (l *Ledger) admit(account *Account, request Request) (reservation Reservation, admitted bool, err error) {
	if l.refusal != nil {
		return Reservation{}, false, l.refusal
	}
	// Under a limit of the operator's, one request shows what the rest will cost.
	if account.requests == 0 && account.inFlight > 0 && l.isTight() {
		return Reservation{}, false, nil
	}
	most := account.most(request)
	total := l.spent.plus(l.reserved).plus(most)
	if total.tokens > l.limit.tokens || total.usd > l.limit.usd {
		if l.inFlight > 0 {
			return Reservation{}, false, nil
		}
		// Near a limit, requests go one at a time while a typical one still fits.
		if l.refusal = l.refuse(account.typical(request)); l.refusal != nil {
			return Reservation{}, false, l.refusal
		}
	}
	l.reserved = l.reserved.plus(most)
	l.inFlight++
	account.inFlight++
	return Reservation{account: account, request: request, held: most}, true, nil
}

func (l *Ledger) reserve(ctx context.Context, account *Account, request Request) (Reservation, error) {
	l.mu.Lock()
	if l.waiting == 0 {
		if reservation, admitted, err := l.admit(account, request); admitted || err != nil {
			l.mu.Unlock()
			return reservation, err
		}
	}
	l.waiting++
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		l.waiting--
		l.mu.Unlock()
	}()

	select {
	case l.turnstile <- struct{}{}:
		defer func() { <-l.turnstile }()
	case <-ctx.Done():
		return Reservation{}, ctx.Err()
	}
	for {
		l.mu.Lock()
		reservation, admitted, err := l.admit(account, request)
		l.mu.Unlock()
		if admitted || err != nil {
			return reservation, err
		}
		select {
		case <-l.settled:
		case <-ctx.Done():
			return Reservation{}, ctx.Err()
		}
	}
}

// settle swaps a reservation for what was spent. The caller holds mu.
func (l *Ledger) settle(reservation Reservation, spent amount) {
	l.spent = l.spent.plus(spent)
	l.reserved = l.reserved.minus(reservation.held)
	reservation.account.inFlight--
	if l.inFlight--; l.inFlight == 0 {
		l.reserved = amount{} // drops the rounding that has built up
	}
	if l.waiting > 0 {
		select {
		case l.settled <- struct{}{}:
		default:
		}
	}
}
