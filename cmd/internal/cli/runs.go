package cli

import (
	"slices"

	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const (
	latestRun   = "latest"
	previousRun = "previous"
)

// openRun opens a run folder or, for "latest" and "previous", one of the two newest under the working directory.
func openRun(dir string) (*store.Run, error) {
	run, err := store.Open(dir)
	age := slices.Index([]string{latestRun, previousRun}, dir)
	if err == nil || age < 0 {
		return run, err
	}
	dirs, err := store.List(".")
	if err != nil {
		return nil, err
	}
	if age < len(dirs) {
		return store.Open(dirs[age])
	}
	found := "no run"
	if len(dirs) > 0 {
		found = "only one run"
	}
	return nil, fault.New(fault.Usage, "there is %s in %s", found, store.RunsDir).WithHint("name a run folder, or make one with `wasmeval run`")
}
