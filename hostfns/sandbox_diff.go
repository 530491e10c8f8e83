package hostfns

import (
	"context"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/sandbox"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// diffIgnored names what tools make for themselves.
var diffIgnored = []string{".git", "node_modules", ".next", "dist", "package-lock.json", "__pycache__", ".niceeval", "__niceeval__"}

type changesReply struct {
	Changes []record.Change `json:"changes"`
}

// diffBudget is the most text on either side of a diff, which a record holds twice.
func (a *Attempt) diffBudget() int64 {
	return int64(min(a.config.Limits.Get(limits.RecordBytes), a.config.Limits.Get(limits.MessageBytes)) / 8)
}

func (a *Attempt) scanBaseline(ctx context.Context, box sandbox.Sandbox) (sandbox.Tree, error) {
	return box.Scan(ctx, sandbox.ScanOptions{Ignore: diffIgnored, Budget: a.diffBudget()})
}

// beforeFirstSend takes the baseline. If there is no sandbox yet, it is taken when one is made.
func (a *Attempt) beforeFirstSend() error {
	defer a.box.sent.Store(true)
	if !a.box.asked {
		return nil
	}
	return a.askSandbox(sandboxRequest{Op: "baseline"}, &struct{}{}, func(ctx context.Context, box sandbox.Sandbox) (_ any, err error) {
		a.box.mu.Lock()
		defer a.box.mu.Unlock()
		a.box.baseline, err = a.scanBaseline(ctx, box)
		return struct{}{}, err
	})
}

// sandboxChanges compares the workspace with the baseline. Before the first send there are none.
func (a *Attempt) sandboxChanges() ([]record.Change, error) {
	if a.sends == 0 {
		return nil, a.config.Grants.Require(limits.AllowSandbox)
	}
	var reply changesReply
	err := a.askSandbox(sandboxRequest{Op: "changes"}, &reply, func(ctx context.Context, box sandbox.Sandbox) (any, error) {
		a.box.mu.Lock()
		baseline := a.box.baseline
		a.box.mu.Unlock()
		tree, err := box.Scan(ctx, sandbox.ScanOptions{Ignore: diffIgnored, Budget: a.diffBudget(), Baseline: baseline})
		return changesReply{describeChanges(baseline, tree)}, err
	})
	return reply.Changes, err
}

func describeChanges(baseline, tree sandbox.Tree) (changes []record.Change) {
	for _, name := range tree.Changed(baseline) {
		before, existed := baseline[name]
		after, exists := tree[name]
		change, latest := record.Change{Path: name, Kind: record.Modified, Before: before.Content, After: after.Content}, after
		if !existed {
			change.Kind = record.Added
		} else if !exists {
			change.Kind, latest = record.Deleted, before
		}
		if latest.TooLarge {
			change.Before, change.Omitted = "", record.OmittedTooLarge
		} else if latest.Binary {
			change.Before, change.Omitted = "", record.OmittedBinary
		}
		changes = append(changes, change)
	}
	return changes
}

func (a *Attempt) liveDiff() ([]byte, error) {
	changes, err := a.sandboxChanges()
	if err != nil {
		return nil, err
	}
	changed, deleted := map[string]string{}, []string{}
	for _, change := range changes {
		switch {
		case change.Kind == record.Deleted:
			deleted = append(deleted, change.Path)
		case change.Omitted == record.OmittedTooLarge:
			return nil, fault.New(fault.Sandbox, "the diff is too large to read, at %.200q", change.Path).
				WithHint("it holds an eighth of the %s and %s limits; raise both with --limit", limits.RecordBytes, limits.MessageBytes)
		default:
			changed[change.Path] = change.After
		}
	}
	return wire.Marshal(map[string]any{"changed": changed, "deleted": deleted})
}
