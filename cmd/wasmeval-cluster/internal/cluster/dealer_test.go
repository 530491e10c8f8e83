package cluster

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/spend"
)

// Workers answer in any order, die, and meet turns that cost far more than the rest.
func TestEveryTurnIsDoneOnceWithinTheBudget(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		costs, total := make([]float64, 1+random.IntN(3000)), 0.0
		for i := range costs {
			costs[i] = 0.001 * (1 + random.ExpFloat64())
			if random.IntN(300) == 0 {
				costs[i] *= 50
			}
			total += costs[i]
		}
		budget, workers, deadly := total*(0.1+3*random.Float64()), 1+random.IntN(40), seed%2 == 0
		d := &dealer{terms: terms{store.Spent{Tokens: spend.DefaultMaxTokens, USD: budget}, 1 + random.IntN(16)}, Todo: []span{{0, len(costs)}}}
		done, paid := make([]int, len(costs)), 0.0
		for steps := 0; ; steps++ {
			for dealt := true; dealt && len(d.out) < workers; {
				_, dealt = d.deal()
			}
			if len(d.out) == 0 {
				break
			}
			if steps > 20*len(costs)+100 {
				t.Fatalf("seed %d: the run does not end", seed)
			}
			ended, answer := d.out[random.IntN(len(d.out))], receipt{Seconds: 30 * random.Float64()}
			if deadly && random.IntN(20) == 0 {
				paid += ended.Lease.USD
				d.lose(ended, errors.New("silent"))
				continue
			}
			for turn := ended.Turns.From; turn < ended.Turns.To; turn++ {
				if answer.Short = answer.Spent.USD+costs[turn] > ended.Lease.USD; answer.Short {
					answer.Left = []span{{turn, ended.Turns.To}}
					break
				}
				answer.Spent.USD += costs[turn]
				done[turn]++
			}
			paid += answer.Spent.USD
			d.settle(ended, answer)
		}
		finished := !slices.Contains(done, 0)
		switch {
		case paid > budget*(1+1e-9) || slices.Max(done) > 1:
			t.Fatalf("seed %d: $%g of $%g was spent, and a turn was done %d times", seed, paid, budget, slices.Max(done))
		case finished != (d.Stop == nil) || !finished && d.Stop.Code != fault.Budget:
			t.Fatalf("seed %d: finished is %v, with %v", seed, finished, d.Stop)
		case !finished && budget-paid > slices.Max(costs):
			t.Fatalf("seed %d: the run stopped at $%g of $%g", seed, paid, budget)
		}
	}
}

func TestABatchThatKillsEveryWorkerStopsTheRun(t *testing.T) {
	d := &dealer{terms: terms{store.Spent{Tokens: spend.DefaultMaxTokens}, 4}, Todo: []span{{0, 100}}}
	for next, dealt := d.deal(); dealt; next, dealt = d.deal() {
		d.lose(next, errors.New("silent"))
	}
	if d.Dealt != mostLosses || d.Stop == nil {
		t.Errorf("after %d batches, the run ended with %v", d.Dealt, d.Stop)
	}
}
