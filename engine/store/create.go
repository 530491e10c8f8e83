package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const (
	pendingSuffix = ".pending"
	// A viewer holds the lock for an instant, to see whether the run is live.
	lockPatience = 500 * time.Millisecond
)

// NewDir makes an empty folder in root's RunsDir. Names sort by age.
func NewDir(root string, now time.Time) (string, error) {
	parent := filepath.Join(root, RunsDir)
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", err
	}
	keepOutOfGit(filepath.Dir(parent))
	stamp := now.UTC().Format("20060102-150405")
	for name, tries := stamp, 1; ; tries++ {
		dir := filepath.Join(parent, name)
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
		name = fmt.Sprintf("%s-%03d", stamp, tries)
	}
}

// keepOutOfGit is a courtesy, since runs hold transcripts, so it may fail.
func keepOutOfGit(dir string) {
	if file, err := os.OpenFile(filepath.Join(dir, ".gitignore"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err == nil {
		_, _ = file.WriteString("*\n")
		_ = file.Close()
	}
}

// CheckVacant refuses a folder that holds anything but the traces of a run that never began.
func CheckVacant(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	claimed := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == lockFile })
	for _, entry := range entries {
		name := entry.Name()
		info, err := entry.Info()
		emptyJournal := name == journalFile && err == nil && info.Size() == 0
		if trace := name == lockFile || name == packFile || emptyJournal || strings.HasSuffix(name, pendingSuffix); claimed && trace {
			continue
		}
		hint := "give --out a new or empty folder"
		if _, err := Open(dir); err == nil {
			hint += ", or continue this run with `wasmeval resume`"
		}
		return fault.New(fault.Usage, "%s is not empty", dir).WithHint("%s", hint)
	}
	return nil
}

// Create starts a run in a new or empty folder. It fills in the header's format and pack.
func Create(dir string, header Header, ran *pack.Pack) (*Writer, error) {
	if err := CheckVacant(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	lock, err := lockDir(dir)
	if err != nil {
		return nil, err
	}
	header.Format = Format
	header.Pack = PackInfo{ran.Manifest.Name, ran.Manifest.Version, ran.Digest(), ran.Manifest.Signer}
	// The header comes last, so that a folder that has one is whole.
	err = CheckVacant(dir)
	if err == nil {
		err = errors.Join(replaceFile(dir, packFile, ran.Bytes), replaceFile(dir, journalFile, nil))
	}
	if err == nil {
		err = writeJSON(dir, headerFile, header)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	run := &Run{Dir: dir, Header: header, pack: func() (*pack.Pack, error) { return ran, nil }}
	return newWriter(run, lock, &Index{header: &run.Header}, 0)
}

// Append reopens the run for more attempts, dropping a frame that a kill cut short.
func (r *Run) Append() (*Writer, error) {
	before, err := r.savedStatus()
	if err == nil {
		// While the run is locked, its saved status cannot vouch for the journal.
		_, err = r.Index()
	}
	if err != nil {
		return nil, err
	}
	lock, err := lockDir(r.Dir)
	if err != nil {
		return nil, err
	}
	index, err := r.Index()
	if err == nil {
		if err = os.Remove(filepath.Join(r.Dir, statusFile)); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return newWriter(r, lock, index, before.ElapsedMs)
}

func lockDir(dir string) (*flock.Flock, error) {
	file, err := openRegular(dir, lockFile, os.O_CREATE|os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	if err := file.Close(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	lock := flock.New(file.Name())
	if _, err = lock.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fault.New(fault.Usage, "another wasmeval is writing to %s", dir).WithHint("wait for it to end")
	}
	return lock, err
}

func writeJSON(dir, name string, value any) error {
	data, err := json.Marshal(value, wire.Options, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return replaceFile(dir, name, append(data, '\n'))
}

func replaceFile(dir, name string, data []byte) error {
	file, err := openRegular(dir, name+pendingSuffix, os.O_CREATE|os.O_WRONLY|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), filepath.Join(dir, name))
}
