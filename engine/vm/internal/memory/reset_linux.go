package memory

import (
	"os"

	"golang.org/x/sys/unix"
)

// mostKept is how many written bytes an idle memory may hold on to.
const mostKept = 4 << 20

func namelessFile() (*os.File, error) {
	descriptor, err := unix.MemfdCreate("wasmeval-image", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(descriptor), "wasmeval-image"), nil
}

type history struct {
	// firstUse is how many bytes were written by the first use since a discard.
	firstUse int
}

// prepare is only advice: a huge page makes one written byte cost 2 MiB.
func (m *mapped) prepare() { _ = unix.Madvise(m.reserved, unix.MADV_NOHUGEPAGE) }

// Reset copies the template over the written pages, which stay private. That
// costs a tenth as much as discarding them and faulting them in again.
func (m *mapped) Reset() error {
	bytes := m.reserved[:m.usable]
	scan := newScan()
	defer scan.release()
	if !scan.findWritten(bytes, mostKept) {
		return m.discard()
	}
	written := scan.size()
	if m.firstUse == 0 {
		m.firstUse = written
	}
	// Pages that only earlier uses wrote pile up, and each is copied every time.
	if written > m.firstUse+m.firstUse/2+128<<10 {
		return m.discard()
	}
	template := m.template.bytes
	for start, end := range scan.spans {
		copied := copy(bytes[start:end], template[min(start, len(template)):])
		clear(bytes[start+copied : end])
	}
	return nil
}

func (m *mapped) discard() error {
	m.firstUse = 0
	return unix.Madvise(m.reserved[:m.usable], unix.MADV_DONTNEED)
}
