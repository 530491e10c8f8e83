package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

// Resume makes the attempts that a run lacks, and those that its budget cut
// short. With errored, it also makes the other errored ones again. Options
// must name the same agents, judges and grants as before; the selection,
// limits and other settings come from the run.
func Resume(ctx context.Context, run *store.Run, errored bool, options Options) (result *Result, err error) {
	loaded, err := run.Pack()
	if err != nil {
		return nil, err
	}
	preview, err := PlanAgain(loaded, run.Header, options)
	if err != nil {
		return nil, err
	}
	spent, err := SpentBy(run)
	if err != nil {
		return nil, err
	}
	preview.Setup.Spend.SpentTokens, preview.Setup.Spend.SpentUSD = spent.Tokens, spent.USD
	runner, err := NewRunner(ctx, loaded, preview, options)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, runner.Close()) }()
	options.Spent = runner.Spent
	return Continue(ctx, run, errored, options, func(seqs []int, emit func(*record.Attempt) error) error {
		return runner.Execute(ctx, slices.Values(seqs), emit)
	})
}

// PlanAgain is Plan for a run that has its header already. Options must name the
// same agents, judges and grants; the other settings come from the header.
func PlanAgain(loaded *pack.Pack, header store.Header, options Options) (*Preview, error) {
	options.Selection, options.Shard = header.Selection, header.Shard
	preview, err := Plan(loaded, options)
	if err == nil {
		err = sameSubjects(&header, &preview.Header)
	}
	if err != nil {
		return nil, err
	}
	preview.Header, preview.Setup.Settings = header, header.Settings
	preview.Plan, err = header.Plan(&loaded.Manifest.Listing)
	return preview, err
}

// Continue is Record for a run folder that exists. It tells produce which attempts Resume would make.
func Continue(ctx context.Context, run *store.Run, errored bool, options Options, produce func(seqs []int, emit func(*record.Attempt) error) error) (*Result, error) {
	writer, err := run.Append()
	if err != nil {
		return nil, err
	}
	seqs, err := outstanding(run, writer.Before, errored)
	if err != nil {
		return nil, errors.Join(err, writer.Close(err.Error()))
	}
	return fill(ctx, writer, len(seqs), options, func(emit func(*record.Attempt) error) error { return produce(seqs, emit) })
}

func outstanding(run *store.Run, index *store.Index, errored bool) (seqs []int, err error) {
	attempts, err := run.Plan()
	if err != nil {
		return nil, err
	}
	reader, err := run.NewReader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for seq := range attempts.Seqs(0, attempts.End()) {
		entry, done := index.Find(seq)
		if done && entry.Errored {
			result, err := reader.Result(entry.At)
			if err != nil {
				return nil, err
			}
			done = !errored && (result.Error == nil || result.Error.Code != fault.Budget)
		}
		if !done && !index.Needless(seq) {
			seqs = append(seqs, seq)
		}
	}
	return seqs, nil
}

// SpentBy is what a run has spent. It includes attempts that were later made again, since they were paid for too.
func SpentBy(run *store.Run) (spent store.Spent, err error) {
	_, err = run.Scan(0, func(_ store.Position, result *record.Result) error {
		addSpent(&spent, result)
		return nil
	})
	if err != nil {
		return spent, err
	}
	status, err := run.Status()
	spent.Tokens, spent.USD = max(spent.Tokens, status.Spent.Tokens), max(spent.USD, status.Spent.USD)
	return spent, err
}

func addSpent(spent *store.Spent, result *record.Result) {
	for _, usage := range []*transcript.Usage{result.Usage, result.JudgeUsage} {
		if usage == nil {
			continue
		}
		spent.Tokens += max(usage.Tokens(), 0)
		if usage.CostUSD != nil {
			spent.USD += max(*usage.CostUSD, 0)
		}
	}
}

func sameSubjects(before, now *store.Header) error {
	if before.Rescored {
		return fault.New(fault.Usage, "a rescored run cannot be resumed").WithHint("resume the run that it came from, and rescore that again")
	}
	if err := unchanged("agent", before.Agents, now.Agents); err != nil {
		return err
	}
	if err := unchanged("judge", before.Judges, now.Judges); err != nil {
		return err
	}
	for _, capability := range before.Grants {
		if err := now.Grants.Require(capability); err != nil {
			return err
		}
	}
	return nil
}

func unchanged(role string, before, now []store.Subject) error {
	for i := range max(len(before), len(now)) {
		if i < len(before) && i < len(now) && before[i].Name == now[i].Name && before[i].Fingerprint == now[i].Fingerprint {
			continue
		}
		changed := now
		if i < len(before) {
			changed = before
		}
		return fault.New(fault.Usage, "%s %s is not as it was when the run began, so the results would be mixed", role, changed[i].Name).
			WithHint("put it back as it was, or start a new run")
	}
	return nil
}
