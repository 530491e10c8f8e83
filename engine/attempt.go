package engine

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/wasmeval/wasmeval/engine/internal/boot"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/engine/vm"
	"github.com/wasmeval/wasmeval/hostfns"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// executor makes attempts of one pack under one run's settings. Live runs,
// replays and rescores differ only in the outside world that they give it.
type executor struct {
	pack     *pack.Pack
	guest    *boot.Guest
	settings *store.Settings
}

type attemptInput struct {
	ID              string         `json:"id"`
	Entry           int            `json:"entry"`
	Row             *int           `json:"row,omitzero"`
	Attempt         int            `json:"attempt"`
	Seed            [4]uint32      `json:"seed"`
	Model           string         `json:"model,omitempty"`
	ReasoningEffort string         `json:"reasoningEffort,omitempty"`
	Flags           map[string]any `json:"flags"`
}

func newExecutor(ctx context.Context, loaded *pack.Pack, settings *store.Settings, options vm.Options) (*executor, error) {
	options.Limits = settings.Limits
	guest, err := boot.Load(ctx, loaded, options)
	if err != nil {
		return nil, err
	}
	if !loaded.Manifest.Agrees(guest.Listed) {
		_ = guest.Close()
		return nil, fault.New(fault.Guest, "the pack's code defines other evals than its manifest lists").
			WithHint("build it again from its source")
	}
	return &executor{loaded, guest, settings}, nil
}

// attempt runs one slot. Of outside, only the fields that lead outside need to
// be set. An attempt has no record if ctx cut it short, or if it met an error
// that every other would meet too. Release the claim once the record is saved.
func (e *executor) attempt(ctx context.Context, slot plan.Slot, outside hostfns.Config, claim *vm.Claim) (*record.Attempt, error) {
	started := time.Now()
	subject := e.settings.AgentOf(slot)
	seed := attemptSeed(e.settings.Seed, slot)
	input, err := encodeInput(slot, subject, seed)
	if err != nil {
		return nil, err
	}

	outside.Strict, outside.Grants, outside.Limits = e.settings.Strict, e.settings.Grants, e.settings.Limits
	outside.SkipJudges = e.settings.SkipJudges
	ownTimeout := slot.Entry.TimeoutMs > 0 && slot.Entry.TimeoutMs < outside.Limits.Get(limits.Timeout)
	if ownTimeout {
		outside.Limits = outside.Limits.With(limits.Timeout, slot.Entry.TimeoutMs)
	}
	outside.Tank, outside.Assets, outside.Locate = limits.NewTank(outside.Limits), e.guest.Assets, e.pack.Locate
	host := hostfns.NewAttempt(ctx, outside)
	ended, guestErr := e.guest.Call(ctx, vm.Call{Export: vm.RunExport, Input: input, Seed: seed, Tank: outside.Tank, Host: host, Claim: claim})
	attempt := host.Finish(guestErr)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if attempt.Error != nil && attempt.Error.Fatal {
		return nil, attempt.Error
	}

	if ownTimeout && attempt.Error != nil && attempt.Error.Code == fault.Timeout {
		attempt.Error = attempt.Error.WithHint("the eval sets this timeout itself; raise its timeoutMs")
	}
	attempt.Seq, attempt.ID, attempt.Attempt = slot.Seq, slot.ID, slot.Attempt
	attempt.Agent, attempt.Model = subject.Name, subject.Model
	attempt.Description, attempt.Tags, attempt.Metadata = slot.Entry.Description, slot.Entry.Tags, slot.Entry.Metadata
	attempt.Loc, attempt.MemoryBytes = slot.Entry.Loc, ended.MemoryBytes
	attempt.DurationMs = float64(time.Since(started).Microseconds()) / 1000
	return attempt, nil
}

// attemptSeed leaves the agent out, so that every agent meets the same random choices.
func attemptSeed(runSeed uint64, slot plan.Slot) [32]byte {
	material := binary.LittleEndian.AppendUint64(make([]byte, 0, 128), runSeed)
	material = binary.LittleEndian.AppendUint64(material, uint64(slot.Attempt))
	return sha256.Sum256(append(material, slot.ID...))
}

func encodeInput(slot plan.Slot, subject *store.Subject, seed [32]byte) ([]byte, error) {
	input := attemptInput{
		ID: slot.ID, Entry: slot.EntryIndex, Attempt: slot.Attempt,
		Model: subject.Model, ReasoningEffort: subject.ReasoningEffort, Flags: subject.Flags,
	}
	if slot.Entry.Count != nil {
		input.Row = &slot.Row
	}
	for i := range input.Seed {
		input.Seed[i] = binary.LittleEndian.Uint32(seed[4*i:])
	}
	return wire.Marshal(&input)
}
