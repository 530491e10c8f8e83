package store

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// RunsDir is where runs go by default, below the working directory.
const RunsDir = ".wasmeval/runs"

const maxHeaderBytes = 4 << 20

// Run is a run folder, which may be a stranger's. It is safe for concurrent
// use and holds no file open.
type Run struct {
	Dir    string
	Header Header

	pack func() (*pack.Pack, error)
}

// Open reads a run folder's header.
func Open(dir string) (*Run, error) {
	run := &Run{Dir: dir}
	err := readJSON(dir, headerFile, &run.Header)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.New(fault.Usage, "%s is not a run folder: it has no %s", dir, headerFile).
			WithHint("runs are in %s, unless --out put them elsewhere", RunsDir)
	case run.Header.Format > Format:
		return nil, fault.New(fault.Usage, "%s has format %d, and this wasmeval reads up to %d", dir, run.Header.Format, Format).
			WithHint("upgrade wasmeval")
	case err == nil:
		err = run.Header.check()
	}
	if err != nil {
		return nil, fault.New(fault.Usage, "%s cannot be read: %w", filepath.Join(dir, headerFile), err)
	}
	run.pack = sync.OnceValues(run.openPack)
	return run, nil
}

func (h *Header) check() error {
	if h.Format < 1 || len(h.Agents) == 0 || h.Runs < 1 || h.Runs > plan.MaxAttempts || h.Planned < 0 || h.Planned > plan.MaxAttempts {
		return errors.New("its format, agents, runs or number of attempts is missing or out of range")
	}
	return errors.Join(h.Limits.Validate(), h.Grants.Validate())
}

// List returns the run folders in root's RunsDir, newest first.
func List(root string) ([]string, error) {
	parent := filepath.Join(root, RunsDir)
	entries, err := os.ReadDir(parent)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var dirs []string
	for _, entry := range slices.Backward(entries) {
		if _, err := os.Stat(filepath.Join(parent, entry.Name(), headerFile)); err == nil {
			dirs = append(dirs, filepath.Join(parent, entry.Name()))
		}
	}
	return dirs, nil
}

// Pack returns the pack that was run.
func (r *Run) Pack() (*pack.Pack, error) { return r.pack() }

func (r *Run) openPack() (*pack.Pack, error) {
	file, err := openRegular(r.Dir, packFile, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := pack.ReadAll(file)
	if err != nil {
		return nil, err
	}
	opened, err := pack.Open(data)
	if err == nil && opened.Digest() == r.Header.Pack.Digest {
		return opened, nil
	}
	if err != nil && pack.DigestOf(data) == r.Header.Pack.Digest {
		return nil, err
	}
	return nil, fault.New(fault.Usage, "%s is not the pack that was run: its digest differs from the one in %s", file.Name(), headerFile).
		WithHint("put the original back, or grade with a new pack through `wasmeval rescore`")
}

// Plan numbers the attempts that the run set out to make.
func (r *Run) Plan() (*plan.Plan, error) {
	ran, err := r.Pack()
	if err != nil {
		return nil, err
	}
	attempts, err := r.Header.Plan(&ran.Manifest.Listing)
	if err == nil && attempts.Size() != r.Header.Planned {
		err = fault.New(fault.Usage, "%s counts %d attempts, but its settings call for %d", filepath.Join(r.Dir, headerFile), r.Header.Planned, attempts.Size())
	}
	return attempts, err
}

// Status says whether the run is going on, and how it ended.
func (r *Run) Status() (Status, error) {
	status, err := r.savedStatus()
	if err != nil || !r.Header.EarlyExit {
		return status, err
	}
	index, err := r.Index()
	if err == nil {
		status.Cut = index.Cut()
	}
	return status, err
}

func (r *Run) savedStatus() (Status, error) {
	// The lock is looked at first, since a run saves its status before it lets go.
	if r.locked() {
		return Status{State: Running}, nil
	}
	var status Status
	err := readJSON(r.Dir, statusFile, &status)
	if errors.Is(err, fs.ErrNotExist) {
		return Status{State: Stopped, Reason: "the run was cut off"}, nil
	}
	return status, err
}

func (r *Run) locked() bool {
	path := filepath.Join(r.Dir, lockFile)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// openRegular refuses links and devices, through which a stranger's folder
// could have some other file read, changed or waited on.
func openRegular(dir, name string, flag int) (*os.File, error) {
	path := filepath.Join(dir, name)
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fault.New(fault.Usage, "%s is not a regular file", path)
	}
	return os.OpenFile(path, flag, 0o666)
}

func readJSON(dir, name string, target any) error {
	file, err := openRegular(dir, name, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxHeaderBytes))
	if err != nil {
		return err
	}
	return wire.Unmarshal(data, target)
}
