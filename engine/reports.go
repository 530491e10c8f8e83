package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
)

const (
	reportsDir = "reports"
	// Each of a pack's reporters costs a pass over the run.
	maxPackReporters = 32
)

var reportFiles = map[string]string{
	"junit": "junit.xml", "json": "report.json", "csv": "report.csv", "markdown": "report.md", "github": "annotations.txt", "console": "console.txt",
}

// WriteReport writes a report on a whole run to a file, making its folder if need be.
func WriteReport(kind, path string, run *store.Run) error {
	var file *os.File
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		file, err = os.Create(path)
	}
	if err == nil {
		err = errors.Join(report.Write(kind, file, run, nil), file.Close())
	}
	return fault.Within("writing the "+kind+" report", err)
}

// writeReports writes those that the config asks for, and those that the evals do.
func writeReports(ctx context.Context, result *Result, options Options) error {
	run, folder := result.Run, reportFolder{runDir: result.Run.Dir}
	defer folder.close()
	var errs []error
	for _, reporter := range options.Config.Reporters {
		switch {
		case reporter.Path == "":
			errs = append(errs, folder.write(reporter.Kind, "", run, nil))
		case filepath.IsAbs(reporter.Path):
			errs = append(errs, WriteReport(reporter.Kind, reporter.Path, run))
		default:
			errs = append(errs, WriteReport(reporter.Kind, filepath.Join(options.Config.Dir, reporter.Path), run))
		}
	}
	return errors.Join(append(errs, writePackReports(ctx, run, &folder, options))...)
}

func writePackReports(ctx context.Context, run *store.Run, folder *reportFolder, options Options) error {
	loaded, err := run.Pack()
	if err != nil || len(loaded.Manifest.Reporters) == 0 {
		return err
	}
	attempts, err := run.Plan()
	if err != nil {
		return err
	}
	named := namedReporters(attempts)
	if len(named) > maxPackReporters {
		return fault.New(fault.Quota, "the evals name %d reporters, and the limit is %d", len(named), maxPackReporters).
			WithHint("make each reporter once, and share it between evals")
	}
	var errs []error
	var custom []int
	for _, index := range named {
		if reporter := loaded.Manifest.Reporters[index]; reporter.Kind == pack.CustomReporter {
			custom = append(custom, index)
		} else {
			errs = append(errs, folder.write(reporter.Kind, reporter.Path, run, naming(attempts, index)))
		}
	}
	if len(custom) > 0 {
		errs = append(errs, fault.Within("the pack's reporter", runReporters(ctx, run, attempts, custom, folder, options)))
	}
	return errors.Join(errs...)
}

func namedReporters(attempts *plan.Plan) []int {
	named := map[int]bool{}
	for entry, evals := range attempts.Entries() {
		for _, index := range entry.Reporters {
			if evals > 0 {
				named[index] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(named))
}

// naming accepts the results of evals that name a reporter.
func naming(attempts *plan.Plan, reporter int) func(*record.Result) bool {
	return func(result *record.Result) bool {
		return attempts.Holds(result.Seq) && slices.Contains(attempts.Slot(result.Seq).Entry.Reporters, reporter)
	}
}

// reportFolder is the one place where a pack may write.
type reportFolder struct {
	runDir  string
	root    *os.Root
	written map[string]bool
}

func (f *reportFolder) write(kind, name string, run *store.Run, include func(*record.Result) bool) error {
	name = cmp.Or(name, reportFiles[kind])
	if f.written[filepath.Clean(name)] {
		return fault.New(fault.Usage, "two reporters write to %s", name).WithHint("make the reporter once and share it, or give each its own path")
	}
	file, err := f.open(name, false)
	if err == nil {
		err = errors.Join(report.Write(kind, file, run, include), file.Close())
	}
	return fault.Within(fmt.Sprintf("writing the report %q", name), err)
}

// open starts a file afresh the first time, even to append, since a resumed run reports again.
func (f *reportFolder) open(name string, appending bool) (*os.File, error) {
	if name = filepath.Clean(name); !filepath.IsLocal(name) {
		return nil, fault.New(fault.Denied, "a pack may write only inside the run folder").WithHint("give the reporter a relative path without ..")
	}
	if f.root == nil {
		runRoot, err := os.OpenRoot(f.runDir)
		if err != nil {
			return nil, err
		}
		defer runRoot.Close()
		if err := runRoot.MkdirAll(reportsDir, 0o777); err != nil {
			return nil, err
		}
		if info, err := runRoot.Lstat(reportsDir); err != nil || !info.IsDir() {
			return nil, fault.New(fault.Denied, "%s in the run folder is not a folder", reportsDir)
		}
		if f.root, err = runRoot.OpenRoot(reportsDir); err != nil {
			return nil, err
		}
		f.written = map[string]bool{}
	}
	if err := f.root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return nil, err
	}
	if appending && f.written[name] {
		return f.root.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	}
	f.written[name] = true
	_ = f.root.Remove(name)
	return f.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func (f *reportFolder) close() {
	if f.root != nil {
		_ = f.root.Close()
	}
}
