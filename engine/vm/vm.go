// Package vm runs a pack's code under limits. It initialises the guest once,
// and starts every later call from a snapshot of that state.
package vm

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

// The exports of the ABI.
const (
	ListExport   = "wasmeval_list"
	RunExport    = "wasmeval_run"
	ReportExport = "wasmeval_report"
)

// Host serves one call into the guest.
type Host interface {
	// Call serves send, wait, check, judge, sandbox, asset, log or report. The
	// request is only valid during the call, and the reply must stay valid until
	// the next. An error ends the call into the guest, and is returned from it.
	Call(function string, request []byte) (reply []byte, err error)
	// Print takes standard output and error. The text is only valid during the call.
	Print(text []byte)
}

// Call is one call into the guest.
type Call struct {
	Export string
	Input  []byte
	// Seed decides every random byte that the guest reads.
	Seed [32]byte
	// Tank is up to date whenever Host is called, and at the end.
	Tank *limits.Tank
	Host Host
	// Claim, if set, takes over the call's share of the host's memory, for what Host still holds.
	Claim *Claim
}

// Claim is a share of the host's memory. Other calls may wait until it is released.
type Claim struct {
	budget *budget
	claim
}

// Release may be called on a Claim that was never used.
func (c *Claim) Release() { c.budget.release(&c.claim) }

// Outcome is what a call used, whether or not it succeeded.
type Outcome struct {
	MemoryBytes uint64
}

// Image is an initialised guest. It is safe for concurrent use.
type Image struct {
	program  *program
	snapshot *snapshot
	limits   limits.Limits
	budget   *budget

	mutex  sync.Mutex
	idle   []*instance
	busy   int
	closed bool
}

// Listing is the output of wasmeval_list. The caller must not change it.
func (m *Image) Listing() []byte { return m.snapshot.Listing }

// Has reports whether the guest has one of the exports of the ABI.
func (m *Image) Has(export string) bool { return slices.Contains(m.program.Entries, export) }

// MaxConcurrency is how many calls at once the host's memory can bear.
func (m *Image) MaxConcurrency() int { return m.budget.concurrency(len(m.snapshot.memory.Bytes)) }

// Call runs an export from the snapshot. Its error is a *fault.Error or ctx.Err().
func (m *Image) Call(ctx context.Context, call Call) (Outcome, error) {
	if !m.Has(call.Export) {
		return Outcome{}, fault.New(fault.Guest, "the pack does not export %s", call.Export)
	}
	in, err := m.take()
	if err != nil {
		return Outcome{}, err
	}
	defer m.giveBack(in)
	in.begin(ctx, call)
	call.Tank.AwaitRoom = in.awaitRoom
	defer func() { call.Tank.AwaitRoom = nil }()
	err = in.enter(call.Export, call.Input)
	if call.Claim != nil {
		*call.Claim, in.claim = Claim{m.budget, in.claim}, claim{}
	}
	return Outcome{MemoryBytes: in.memoryBytes()}, err
}

// Close frees the image, at once or else when the last running call returns.
func (m *Image) Close() error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.closed {
		return nil
	}
	m.closed = true
	return m.freeIfUnused()
}

func (m *Image) take() (*instance, error) {
	m.mutex.Lock()
	if m.closed {
		m.mutex.Unlock()
		return nil, fault.New(fault.Usage, "the pack has been closed")
	}
	m.busy++
	// The instance used last is the likeliest to be in the CPU's caches.
	if last := len(m.idle) - 1; last >= 0 {
		in := m.idle[last]
		m.idle[last], m.idle = nil, m.idle[:last]
		m.mutex.Unlock()
		return in, nil
	}
	m.mutex.Unlock()
	in, err := newInstance(m.program, m.snapshot, m.limits, m.budget)
	if err != nil {
		m.giveBack(nil)
	}
	return in, err
}

func (m *Image) giveBack(in *instance) {
	if in != nil && !in.reset() {
		_ = in.close()
		in = nil
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.busy--
	if in != nil {
		m.idle = append(m.idle, in)
	}
	_ = m.freeIfUnused()
}

func (m *Image) freeIfUnused() error {
	if !m.closed || m.busy > 0 {
		return nil
	}
	var err error
	for _, in := range m.idle {
		err = errors.Join(err, in.close())
	}
	m.idle = nil
	return errors.Join(err, m.program.close(), m.snapshot.memory.Close())
}
