package engine

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/engine/vm"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

// Rescore grades a run's transcripts with another pack, into a new run. It
// calls no agent: an attempt that sends something new is errored. The judges,
// limits and sandbox are those of options, never the run's.
func Rescore(ctx context.Context, run *store.Run, loaded *pack.Pack, options Options) (result *Result, err error) {
	options = options.withDefaults()
	setup, err := options.Config.ResolveGrading(options.Request)
	if err != nil {
		return nil, err
	}
	outside, err := newWorld(setup, options)
	if err != nil {
		return nil, err
	}
	options.Shard = run.Header.Shard
	graded := *setup
	graded.Settings = rescoreSettings(run.Header.Settings, setup.Settings)
	preview, err := previewOf(loaded, &graded, options)
	if err == nil {
		err = preview.Permitted(loaded)
	}
	if err != nil {
		return nil, err
	}
	preview.Header.Rescored = true
	stored, err := openRecords(run)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	grader, err := newExecutor(ctx, loaded, &preview.Header.Settings, vm.Options{CacheDir: options.CacheDir})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, grader.guest.Close()) }()

	return Record(ctx, loaded, preview.Header, options, func(emit func(*record.Attempt) error) error {
		jobs := stored.matching(preview.Plan)
		return inParallel(ctx, min(setup.Concurrency, grader.guest.MaxConcurrency()), jobs, func(ctx context.Context, job storedAttempt) error {
			slot := preview.Plan.Slot(job.seq)
			world := outside.around(slot)
			recorded, err := job.read()
			if err != nil {
				return err
			}
			if recorded.Agent != "" && stored.plan.Holds(recorded.Seq) {
				keepWhatHolds(recorded, &run.Header.Settings, &graded.Settings, stored.plan.Slot(recorded.Seq), slot)
			}
			world.Recorded, world.Rescore = recorded, true
			var claim vm.Claim
			defer claim.Release()
			attempt, err := grader.attempt(ctx, slot, world, &claim)
			if err != nil {
				return err
			}
			// Latency describes the agent, which was not called again.
			attempt.DurationMs = recorded.DurationMs
			return emit(attempt)
		})
	})
}

// keepWhatHolds drops what another agent or judge said than the one that the new record will name.
func keepWhatHolds(recorded *record.Attempt, old, now *store.Settings, was, is plan.Slot) {
	otherAgent := recorded.Agent != now.AgentOf(is).Name
	otherJudge := was.Entry.Judge != is.Entry.Judge || unchanged("judge", old.Judges, now.Judges) != nil
	recorded.Evidence.Effects = slices.DeleteFunc(recorded.Evidence.Effects, func(effect record.Effect) bool {
		return otherAgent || otherJudge && effect.Kind == record.JudgeEffect
	})
}

// rescoreSettings keeps what shaped the transcripts. The old grants stay so that
// recorded sandbox calls may be answered; only the new ones make a backend.
func rescoreSettings(old, grading store.Settings) store.Settings {
	settings := old
	settings.Limits, settings.SkipJudges = grading.Limits, grading.SkipJudges
	settings.Strict = old.Strict || grading.Strict
	settings.Grants = slices.Compact(slices.Sorted(slices.Values(slices.Concat(old.Grants, grading.Grants))))
	if len(grading.Judges) > 0 {
		settings.Judges = grading.Judges
	}
	return settings
}

// matching pairs each attempt of a new plan with the record of the same eval,
// agent and number. A new eval gets an empty record; an attempt that the old
// run never made is left unrun.
func (r *records) matching(now *plan.Plan) iter.Seq[storedAttempt] {
	firstSeq := make(map[string]int, r.plan.Evals())
	for seq := range r.plan.Seqs(0, r.plan.End()) {
		if slot := r.plan.Slot(seq); slot.Column == 0 && slot.Attempt == 1 {
			firstSeq[slot.ID] = seq
		}
	}
	return func(yield func(storedAttempt) bool) {
		for seq := range now.Seqs(0, now.End()) {
			slot := now.Slot(seq)
			job := storedAttempt{seq, func() (*record.Attempt, error) { return new(record.Attempt), nil }}
			if first, known := firstSeq[slot.ID]; known {
				entry, made := r.Find(first + slot.Column*now.Runs() + slot.Attempt - 1)
				if !made {
					continue
				}
				job.read = r.Defer(entry.At)
			}
			if !yield(job) {
				return
			}
		}
	}
}
