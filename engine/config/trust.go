package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// Standing is how a folder stands with the operator.
type Standing int

// A Changed folder was trusted, but has other powers now.
const (
	Unknown Standing = iota
	Trusted
	Changed
)

// Trust is the operator's record of trusted folders: one small file for each,
// named for the folder and holding a hash of what it was trusted with.
type Trust struct {
	// Dir is "" if the operator has no home; nothing is then trusted.
	Dir string
}

// UserTrust returns the record in $WASMEVAL_HOME, or else in the user's config folder.
func UserTrust(environ Environ) Trust {
	home := environ.Get("WASMEVAL_HOME")
	if home == "" {
		parent, err := os.UserConfigDir()
		if err != nil {
			return Trust{}
		}
		home = filepath.Join(parent, "wasmeval")
	}
	return Trust{filepath.Join(home, "trusted")}
}

// Folder returns a folder's settings if it is trusted. It does not read those of one that never was.
func (t Trust) Folder(dir string) (*Folder, Standing, error) {
	if t.standing(dir, nil) == Unknown {
		return nil, Unknown, nil
	}
	folder, err := ReadFolder(dir)
	if err != nil {
		return nil, Changed, err
	}
	if standing := t.standing(dir, folder.Powers()); standing != Trusted {
		return nil, standing, nil
	}
	return folder, Trusted, nil
}

// GrantFolder trusts a folder with the settings that were read from it.
func (t Trust) GrantFolder(dir string, folder *Folder) error { return t.grant(dir, folder.Powers()) }

// RunPowers lists what resuming or replaying a run takes from its folder.
func RunPowers(run *store.Run) []Power {
	invocation := run.Header.Invocation.Clone()
	_ = invocation.Compact()
	return []Power{
		{Text: "started with: " + string(invocation)},
		{Text: "pack: " + run.Header.Pack.Digest, hidden: fmt.Sprint(run.Header.Limits, run.Header.Grants)},
	}
}

// Run reports whether a run folder is trusted as it is.
func (t Trust) Run(run *store.Run) bool { return t.standing(run.Dir, RunPowers(run)) == Trusted }

// GrantRun trusts a run folder as it is now.
func (t Trust) GrantRun(run *store.Run) error { return t.grant(run.Dir, RunPowers(run)) }

// Revoke forgets a folder.
func (t Trust) Revoke(dir string) error {
	path, _, err := t.entry(dir, nil)
	if err == nil {
		err = os.Remove(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (t Trust) standing(dir string, powers []Power) Standing {
	path, expected, err := t.entry(dir, powers)
	if err != nil {
		return Unknown
	}
	switch recorded, err := os.ReadFile(path); {
	case err != nil:
		return Unknown
	case string(recorded) != expected:
		return Changed
	}
	return Trusted
}

func (t Trust) grant(dir string, powers []Power) error {
	path, contents, err := t.entry(dir, powers)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(t.Dir, 0o700); err != nil {
		return fault.New(fault.Usage, "recording trust: %w", err).WithHint("set WASMEVAL_HOME to a folder that you can write to")
	}
	return os.WriteFile(path, []byte(contents), 0o600)
}

func (t Trust) entry(dir string, powers []Power) (path, contents string, err error) {
	if t.Dir == "" {
		return "", "", fault.New(fault.Usage, "there is no home folder to record trust in").WithHint("set WASMEVAL_HOME to a folder")
	}
	if dir, err = filepath.Abs(dir); err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", "", err
	}
	name, sum := sha256.Sum256([]byte(dir)), sha256.Sum256(fmt.Appendf(nil, "%q", powers))
	return filepath.Join(t.Dir, hex.EncodeToString(name[:16])), fmt.Sprintf("%s\n%x\n", dir, sum), nil
}
