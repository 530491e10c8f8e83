package cli

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// replaceFile leaves the old file in place until the new one is whole.
func replaceFile(path string, write func(io.Writer) error) (err error) {
	defer func() { err = fault.Within("writing "+path, err) }()
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fault.New(fault.Usage, "it is not a regular file").WithHint("give --out the name of a file")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	// A cloned folder may have left a link at this name.
	pending := path + ".pending"
	_ = os.Remove(pending)
	file, err := os.OpenFile(pending, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if err = cmp.Or(write(file), file.Close()); err == nil {
		err = os.Rename(pending, path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(pending))
	}
	return nil
}
