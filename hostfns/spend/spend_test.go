package spend

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

func spendOnce(t *testing.T, account *Account, usage *transcript.Usage) error {
	t.Helper()
	reservation, err := account.Reserve(t.Context(), Request{InputBytes: 4})
	if err != nil {
		return err
	}
	return reservation.Settle(usage)
}

func TestUsageOfEachAPI(t *testing.T) {
	cachedAndReasoning := transcript.Usage{InputTokens: 10, CacheReadTokens: 90, OutputTokens: 50, ReasoningTokens: 40, Requests: 1}
	for name, documents := range map[string][]string{
		"chat":                    {`{"usage":{"prompt_tokens":100,"completion_tokens":50,"total_tokens":150,"prompt_tokens_details":{"cached_tokens":90},"completion_tokens_details":{"reasoning_tokens":40}}}`},
		"reasoning only in total": {`{"usage":{"prompt_tokens":100,"completion_tokens":10,"total_tokens":150,"prompt_tokens_details":{"cached_tokens":90},"completion_tokens_details":{"reasoning_tokens":40}}}`},
		"responses stream":        {`{"response":{"usage":null}}`, `{"response":{"usage":{"input_tokens":100,"output_tokens":50,"input_tokens_details":{"cached_tokens":90},"output_tokens_details":{"reasoning_tokens":40}}}}`, `[DONE]`},
		"anthropic stream":        {`{"message":{"usage":{"input_tokens":10,"cache_read_input_tokens":90,"output_tokens":1}}}`, `{"usage":{"input_tokens":null,"output_tokens":50,"output_tokens_details":{"thinking_tokens":40}}}`},
	} {
		var tally Tally
		for _, document := range documents {
			tally.Add([]byte(document))
		}
		if got := tally.Usage(); got == nil || *got != cachedAndReasoning {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	var tally Tally
	if tally.Add([]byte(`{"usage":{}}`)); tally.Usage() != nil {
		t.Error("an empty usage counts as zero tokens")
	}
}

func TestPrices(t *testing.T) {
	ledger := NewLedger(Options{Prices: map[string]Price{"gpt-4o": {InputPerMTok: 1, OutputPerMTok: 2}, "local/*": {}}})
	usage := transcript.Usage{InputTokens: 10, CacheReadTokens: 90, OutputTokens: 50, ReasoningTokens: 40}
	for model, microUSD := range map[string]float64{
		"gpt-5":                     10*1.25 + 90*0.125 + 50*10,
		"openai/gpt-5-2025-08-07":   10*1.25 + 90*0.125 + 50*10,
		"claude-haiku-4-5-20251001": 10*1 + 90*0.1 + 50*5,
		"gpt-4o":                    10 + 90 + 50*2,
		"local/llama":               0,
		"gpt-5-unheard-of":          -1,
		"":                          -1,
	} {
		priced := usage
		if err := spendOnce(t, ledger.Account(model), &priced); err != nil {
			t.Fatal(err)
		}
		if known := priced.CostUSD != nil; known != (microUSD >= 0) || known && math.Abs(*priced.CostUSD*1e6-microUSD) > 1e-6 {
			t.Errorf("%q: got %+v, want %v µ$", model, priced, microUSD)
		}
	}
	if got := findTariff("gpt-5.4", nil).cost(transcript.Usage{InputTokens: 1_000_000}); got != 5 {
		t.Errorf("a long prompt costs $%v, want the long rate of $5", got)
	}
	if (Price{InputPerMTok: -1}).Validate() == nil || (Price{OutputPerMTok: math.NaN()}).Validate() == nil {
		t.Error("a nonsensical price is accepted")
	}
}

func TestBudgetRefusesWhatItCannotPrice(t *testing.T) {
	for name, usage := range map[string]*transcript.Usage{"no price": {InputTokens: 1}, "no usage": nil} {
		ledger := NewLedger(Options{BudgetUSD: 1})
		err, _ := errors.AsType[*fault.Error](spendOnce(t, ledger.Account("mystery"), usage))
		if err == nil || err.Code != fault.Budget || !err.Fatal || ledger.Exhausted() == nil {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if err := spendOnce(t, NewLedger(Options{BudgetUSD: 1}).Account(""), &transcript.Usage{CostUSD: new(0.1)}); err != nil {
		t.Errorf("a reported cost needs no price: %v", err)
	}
}

// drain has 64 workers send requests until the ledger refuses, and counts those that ran.
func drain(t *testing.T, ledger *Ledger, model string, request Request, usage func(*rand.Rand) transcript.Usage) int64 {
	accounts := []*Account{ledger.Account(model), ledger.Account(model)}
	var ran atomic.Int64
	var workers sync.WaitGroup
	for worker := range 64 {
		workers.Go(func() {
			for random := rand.New(rand.NewPCG(1, uint64(worker))); ; ran.Add(1) {
				reservation, err := accounts[worker%2].Reserve(t.Context(), request)
				if err != nil {
					if fault.From(err, fault.Agent).Code != fault.Budget {
						t.Error(err)
					}
					return
				}
				runtime.Gosched()
				if err := reservation.Settle(new(usage(random))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	workers.Wait()
	if ledger.Exhausted() == nil {
		t.Error("the ledger is not exhausted")
	}
	return ran.Load()
}

func TestLimitsHoldUnderConcurrencyAndAreUsedUp(t *testing.T) {
	fixed := func(usage transcript.Usage) func(*rand.Rand) transcript.Usage {
		return func(*rand.Rand) transcript.Usage { return usage }
	}
	for name, test := range map[string]struct {
		options Options
		model   string
		usage   transcript.Usage
		want    int64
	}{
		"a tiny ceiling": {Options{MaxTokens: 150}, "m", transcript.Usage{InputTokens: 10, OutputTokens: 5}, 10},
		"large replies":  {Options{MaxTokens: 1_000_000}, "m", transcript.Usage{OutputTokens: 60_000}, 16},
		"huge turns":     {Options{BudgetUSD: 100}, "gpt-5", transcript.Usage{OutputTokens: 1_000_000}, 10},
		"resumed":        {Options{MaxTokens: 150, SpentTokens: 100}, "m", transcript.Usage{InputTokens: 15}, 3},
		"a budget":       {Options{BudgetUSD: 1}, "gpt-5", transcript.Usage{OutputTokens: 1000}, 100},
		"reported costs": {Options{BudgetUSD: 1}, "", transcript.Usage{CostUSD: new(0.3)}, 3},
		"the default":    {Options{}, "m", transcript.Usage{InputTokens: 200, OutputTokens: 50}, 100_000},
	} {
		if ran := drain(t, NewLedger(test.options), test.model, Request{InputBytes: 20}, fixed(test.usage)); ran != test.want {
			t.Errorf("%s: %d requests ran, want %d", name, ran, test.want)
		}
	}

	ledger := NewLedger(Options{MaxTokens: 200_000})
	drain(t, ledger, "m", Request{InputBytes: 100, MaxOutputTokens: 900}, func(random *rand.Rand) transcript.Usage {
		return transcript.Usage{InputTokens: 25, OutputTokens: random.Int64N(901)}
	})
	if tokens, _ := ledger.Spent(); tokens < 199_000 || tokens > 201_000 {
		t.Errorf("spent %d, want within one request of 200,000", tokens)
	}
}

func TestReserveWaitsForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		account := NewLedger(Options{MaxTokens: 100}).Account("m")
		first, _ := account.Reserve(t.Context(), Request{})
		impatient, cancel := context.WithCancel(t.Context())
		results := make(chan error, 2)
		for _, ctx := range []context.Context{impatient, t.Context()} {
			go func() {
				_, err := account.Reserve(ctx, Request{})
				results <- err
			}()
			synctest.Wait()
		}
		if len(results) > 0 {
			t.Fatalf("did not wait: %v", <-results)
		}
		if cancel(); !errors.Is(<-results, context.Canceled) {
			t.Error("a cancelled wait went on")
		}
		if first.Release(); <-results != nil {
			t.Error("the released room was not passed on")
		}
	})
}
