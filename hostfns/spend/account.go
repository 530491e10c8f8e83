package spend

import (
	"context"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

const (
	// A reply without a cap is allowed firstOutputAllowance tokens until one has
	// been seen, and then outputAllowance, or twice the largest request if more.
	firstOutputAllowance = 65_536
	outputAllowance      = 4_096
	typicalBytesPerToken = 4
)

// Account is the part of a ledger for one agent or judge.
type Account struct {
	ledger *Ledger
	model  string
	tariff *tariff

	// The ledger's mutex guards these.
	requests       int64
	inFlight       int
	total, largest amount
}

// Request is the size of a request that is about to be sent.
type Request struct {
	// InputBytes is the length of the prompt, which has at most as many tokens.
	InputBytes int64
	// MaxOutputTokens is the cap that the request puts on its reply, or 0.
	MaxOutputTokens int64
}

// Reservation is room held for a request in flight. Call exactly one of its methods.
type Reservation struct {
	account *Account
	request Request
	held    amount
}

// Account opens an account for a model, which is "" if it is not known.
func (l *Ledger) Account(model string) *Account {
	return &Account{ledger: l, model: model, tariff: findTariff(model, l.prices)}
}

// RequirePrice returns a fatal error if the run has a budget and the model has no price.
func (a *Account) RequirePrice() error {
	if a.tariff != nil || !a.ledger.hasBudget() {
		return nil
	}
	if a.model == "" {
		return fault.New(fault.Budget, "the budget cannot be kept: the agent reports no cost and has no model to price its tokens by").
			WithHint("report usage.costUSD in each turn, name the model with --model, or drop --budget").AsFatal()
	}
	return fault.New(fault.Budget, "the budget cannot be kept: the price of %q is unknown", a.model).
		WithHint("add it under prices in wasmeval.yaml, or limit the run with --max-tokens instead").AsFatal()
}

// Reserve holds room for a request. While other requests hold what is left, it
// waits for them; when nothing is left, it returns a budget error.
func (a *Account) Reserve(ctx context.Context, request Request) (Reservation, error) {
	return a.ledger.reserve(ctx, a, request)
}

func (a *Account) amountOf(usage transcript.Usage) amount {
	if a.tariff == nil {
		return amount{tokens: usage.Tokens()}
	}
	return amount{usage.Tokens(), a.tariff.cost(usage)}
}

// most is what to reserve for a request.
func (a *Account) most(request Request) amount {
	output, floor := request.MaxOutputTokens, a.largest
	if output == 0 {
		output, floor = outputAllowance, a.largest.plus(a.largest)
		if a.requests == 0 {
			output = firstOutputAllowance
		}
	}
	return a.amountOf(transcript.Usage{InputTokens: request.InputBytes, OutputTokens: output}).atLeast(floor)
}

// typical is what a request is likely to spend.
func (a *Account) typical(request Request) amount {
	prompt := a.amountOf(transcript.Usage{InputTokens: request.InputBytes / typicalBytesPerToken})
	if a.requests == 0 {
		return prompt
	}
	return prompt.atLeast(amount{a.total.tokens / a.requests, a.total.usd / float64(a.requests)})
}

// Settle charges what the request used, and fills in its cost from the price
// table if it has none. Under a budget, a usage that is nil or cannot be priced
// is a fatal error.
func (r Reservation) Settle(usage *transcript.Usage) error {
	a, l := r.account, r.account.ledger
	var spent amount
	var err error
	switch {
	case usage == nil:
		if l.hasBudget() {
			err = fault.New(fault.Budget, "the budget cannot be kept: a reply came without its usage").
				WithHint("have the agent report usage in each turn, or drop --budget").AsFatal()
		}
	case usage.CostUSD != nil:
		spent = amount{usage.Tokens(), *usage.CostUSD}
	default:
		spent, err = a.amountOf(*usage), a.RequirePrice()
		if a.tariff != nil {
			usage.CostUSD, usage.CostEstimated = new(spent.usd), true
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refusal == nil {
		l.refusal = err
	}
	a.requests++
	a.total, a.largest = a.total.plus(spent), a.largest.atLeast(spent)
	l.settle(r, spent)
	return err
}

// Lose charges an estimate for a request that was probably billed but whose
// usage never came, such as one whose reply was cut off.
func (r Reservation) Lose() {
	l := r.account.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settle(r, r.account.typical(r.request))
}

// Release charges nothing, for a request that was refused or never sent.
func (r Reservation) Release() {
	l := r.account.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settle(r, amount{})
}

// Estimate is the usage to settle with for a model that reports none.
func Estimate(inputBytes, outputBytes int64) *transcript.Usage {
	return &transcript.Usage{InputTokens: inputBytes/typicalBytesPerToken + 1, OutputTokens: outputBytes/typicalBytesPerToken + 1}
}
