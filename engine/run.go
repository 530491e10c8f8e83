package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

// Run makes every attempt of a pack and saves them in a run folder. Failed and
// errored attempts are not errors. If the run began but stopped early, or a
// report could not be written, Run returns both a Result and the error.
func Run(ctx context.Context, loaded *pack.Pack, options Options) (result *Result, err error) {
	preview, err := Plan(loaded, options)
	if err == nil && options.Out != "" {
		err = store.CheckVacant(options.Out)
	}
	if err != nil {
		return nil, err
	}
	runner, err := NewRunner(ctx, loaded, preview, options)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, runner.Close()) }()
	options.Spent = runner.Spent
	return Record(ctx, loaded, preview.Header, options, func(emit func(*record.Attempt) error) error {
		return runner.Execute(ctx, preview.Plan.Seqs(0, preview.Plan.End()), emit)
	})
}

// Producer makes attempts and hands each to emit, which is safe for concurrent use.
type Producer func(emit func(*record.Attempt) error) error

// Record makes a run folder of attempts, wherever they come from, and writes its reports.
func Record(ctx context.Context, loaded *pack.Pack, header store.Header, options Options, produce Producer) (*Result, error) {
	writer, err := createRun(loaded, header, options)
	if err != nil {
		return nil, err
	}
	return fill(ctx, writer, header.Planned, options, produce)
}

func createRun(loaded *pack.Pack, header store.Header, options Options) (writer *store.Writer, err error) {
	dir := options.Out
	if dir == "" {
		dir, err = store.NewDir(options.Dir, time.Now())
	}
	if err == nil {
		writer, err = store.Create(dir, header, loaded)
	}
	if err != nil {
		failure := fault.From(fmt.Errorf("making the run folder: %w", err), fault.Usage)
		return nil, failure.WithHint("%s", cmp.Or(failure.Hint, "put the run elsewhere with --out"))
	}
	return writer, nil
}

func fill(ctx context.Context, writer *store.Writer, expected int, options Options, produce Producer) (*Result, error) {
	options = options.withDefaults()
	run, tally, saved := writer.Run, stats.NewCollector(writer.Run.Header), 0
	writer.OnSaved = func(attempt *record.Attempt) {
		saved++
		tally.Add(&attempt.Result)
		options.Observer.Finished(attempt)
	}
	options.Observer.Start(run, expected)
	stopped := produce(writer.Append)
	if options.Spent != nil {
		writer.Spent = options.Spent()
	}
	if unsaved := writer.Close(stopReason(ctx, stopped)); unsaved != nil {
		stopped = fmt.Errorf("saving the run: %w", unsaved)
	}
	options.Observer.Stop()

	// The tally so far is whole only if this was the entire run in one go.
	if saved != run.Header.Planned || len(writer.Before.Entries) > 0 {
		var err error
		if tally, err = stats.Collect(run, nil); err != nil {
			return nil, errors.Join(stopped, err)
		}
	}
	result := &Result{run, tally.Summary()}
	if ctx.Err() != nil && stopped != nil {
		return result, stopped
	}
	return result, errors.Join(stopped, writeReports(ctx, result, options))
}

func stopReason(ctx context.Context, stopped error) string {
	switch {
	case stopped == nil:
		return ""
	case ctx.Err() != nil:
		return "interrupted"
	}
	return stopped.Error()
}
