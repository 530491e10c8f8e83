package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/engine/vm"
	"github.com/wasmeval/wasmeval/hostfns"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const (
	// One instance sees the whole run, so its allowance grows with the run.
	reportFuelPerAttempt = 5_000_000
	reportFuelPerCall    = 1_000
	reportFuelPerWrite   = 100_000
	maxReportFiles       = 1_000
	maxReportPathParts   = 8
)

type reportEvent struct {
	Reporter int            `json:"reporter"`
	Event    string         `json:"event"`
	Evals    []reportedEval `json:"evals,omitzero"`
	Agents   []string       `json:"agents,omitzero"`
	Result   *record.Result `json:"result,omitzero"`
	Counts   *record.Counts `json:"counts,omitzero"`
}

type reportedEval struct {
	ID string `json:"id"`
}

// reporterHost adds the report function to what a guest has while it initialises.
type reporterHost struct {
	*hostfns.Init
	next    func() (reportEvent, error, bool)
	folder  *reportFolder
	limits  limits.Limits
	tank    *limits.Tank
	written uint64
}

// runReporters feeds a pack's custom reporters, all in one instance.
func runReporters(ctx context.Context, run *store.Run, attempts *plan.Plan, reporters []int, folder *reportFolder, options Options) error {
	loaded, err := run.Pack()
	if err != nil {
		return err
	}
	// A merged or cluster run's header need not be the operator's own.
	bounds, err := options.Config.ResolveLimits(options.Limits)
	if err != nil {
		return err
	}
	reporting, err := newExecutor(ctx, loaded, &store.Settings{Limits: bounds}, vm.Options{CacheDir: options.CacheDir})
	if err != nil {
		return err
	}
	defer reporting.guest.Close()
	bounds = bounds.With(limits.Fuel, bounds.Get(limits.Fuel)+uint64(attempts.Size()*len(reporters))*reportFuelPerAttempt)
	bounds = bounds.With(limits.HostCalls, bounds.Get(limits.HostCalls)+uint64(attempts.Size()*len(reporters)))
	next, stop := iter.Pull2(reportEvents(run, attempts, reporters))
	defer stop()
	host := &reporterHost{next: next, folder: folder, limits: bounds, tank: limits.NewTank(bounds)}
	host.Init = hostfns.NewInit(ctx, hostfns.Config{Limits: bounds, Tank: host.tank, Assets: reporting.guest.Assets, Locate: loaded.Locate})

	_, err = reporting.guest.Call(ctx, vm.Call{Export: vm.ReportExport, Input: []byte("{}"), Tank: host.tank, Host: host})
	if log := strings.TrimRight(host.Log(), "\n"); log != "" {
		fmt.Fprintln(options.Stderr, report.Clean(log))
	}
	return cmp.Or(host.Err(), err)
}

func reportEvents(run *store.Run, attempts *plan.Plan, reporters []int) iter.Seq2[reportEvent, error] {
	return func(yield func(reportEvent, error) bool) {
		for _, reporter := range reporters {
			start := reportEvent{Reporter: reporter, Event: "start"}
			for eval := range attempts.EachEval() {
				if slices.Contains(eval.Entry.Reporters, reporter) {
					start.Evals = append(start.Evals, reportedEval{eval.ID})
				}
			}
			for _, agent := range run.Header.Agents {
				start.Agents = append(start.Agents, agent.Name)
			}
			include := naming(attempts, reporter)
			tally, err := stats.Collect(run, include)
			if !yield(start, err) || err != nil {
				return
			}
			for result, err := range run.Results() {
				if (err != nil || include(result)) && !yield(reportEvent{Reporter: reporter, Event: "result", Result: result}, err) {
					return
				}
			}
			if !yield(reportEvent{Reporter: reporter, Event: "complete", Counts: &tally.Summary().Counts}, nil) {
				return
			}
		}
	}
}

func (h *reporterHost) Call(function string, request []byte) ([]byte, error) {
	if function != "report" {
		return h.Init.Call(function, request)
	}
	if err := h.tank.Charge(reportFuelPerCall + uint64(len(request))); err != nil {
		return nil, err
	}
	var message struct {
		Op      string `json:"op"`
		Path    string `json:"path"`
		Content string `json:"content"`
		Append  bool   `json:"append"`
	}
	if err := wire.UnmarshalStrict(request, &message); err != nil {
		return nil, fault.New(fault.Guest, "invalid report request: %w", err)
	}
	switch message.Op {
	case "next":
		event, err, more := h.next()
		if err != nil || !more {
			return []byte("{}"), err
		}
		return wire.Marshal(event)
	case "write":
		return []byte("{}"), h.write(message.Path, message.Content, message.Append)
	}
	return nil, fault.New(fault.Guest, "report has no op %.40q", message.Op)
}

func (h *reporterHost) write(name, content string, appending bool) error {
	if h.written += uint64(len(content)); h.written > h.limits.Get(limits.RecordBytes) {
		return h.limits.Exceeded(limits.RecordBytes)
	}
	if len(h.folder.written) > maxReportFiles || strings.Count(name, "/")+strings.Count(name, `\`) >= maxReportPathParts {
		return fault.New(fault.Quota, "reporters may write %d files, %d folders deep", maxReportFiles, maxReportPathParts)
	}
	if err := h.tank.Charge(reportFuelPerWrite); err != nil {
		return err
	}
	file, err := h.folder.open(name, appending)
	if err == nil {
		_, err = file.WriteString(content)
		err = errors.Join(err, file.Close())
	}
	return fault.Within(fmt.Sprintf("writing %.200q", name), err)
}
