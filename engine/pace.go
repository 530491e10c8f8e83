package engine

import (
	"sync"

	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/spend"
)

// trialAttempts run at once under a limit of the operator's, until one shows what an attempt costs.
const trialAttempts = 4

// pacer holds back attempts that the limits on spending could start but not
// finish. The ledger alone would pay for many first turns and for no verdict.
type pacer struct {
	ledger *spend.Ledger

	mu                sync.Mutex
	ended             sync.Cond
	running, finished int
	cost              store.Spent
}

func newPacer(ledger *spend.Ledger) *pacer {
	p := &pacer{ledger: ledger}
	p.ended.L = &p.mu
	return p
}

// begin waits only for other attempts, so it returns once they are cancelled.
func (p *pacer) begin() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.running > 0 && !p.affordsAnother() {
		p.ended.Wait()
	}
	p.running++
}

func (p *pacer) affordsAnother() bool {
	tokens, usd, tight := p.ledger.Room()
	if p.finished == 0 {
		return !tight || p.running < trialAttempts
	}
	share := float64(p.running+1) / float64(p.finished)
	return share*float64(p.cost.Tokens) <= float64(tokens) && share*p.cost.USD <= usd
}

// end takes nil for an attempt that has no record.
func (p *pacer) end(attempt *record.Attempt) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running--
	if attempt != nil {
		p.finished++
		addSpent(&p.cost, &attempt.Result)
	}
	p.ended.Broadcast()
}
