package memory

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func namelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "wasmeval-image-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

type (
	history struct{}
	habits  struct{}
)

func (*mapped) prepare() {}

// Reset maps everything anew, as madvise keeps private pages on macOS.
func (m *mapped) Reset() error {
	size := len(m.template.bytes)
	grown := m.reserved[size:max(m.reached, size)]
	m.reached = 0
	return errors.Join(
		mapOver(m.reserved[:size], int(m.template.file.Fd()), unix.MAP_PRIVATE),
		mapOver(grown, -1, anonymous),
	)
}
