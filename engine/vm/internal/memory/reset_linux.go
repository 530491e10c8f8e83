package memory

import (
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const (
	// mostKept is how many written bytes an idle memory may hold on to.
	mostKept = 4 << 20
	// mostUses bounds the pages that stay mapped only because they were once read.
	mostUses = 256
	// mostUsual bounds the pages that are copied before they are needed.
	mostUsual = 1 << 20
)

func namelessFile() (*os.File, error) {
	descriptor, err := unix.MemfdCreate("wasmeval-image", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(descriptor), "wasmeval-image"), nil
}

// history covers the time since pages were last discarded.
type history struct {
	uses int
	// firstUse is how many bytes the first use wrote.
	firstUse int
}

// habits is what a template's clones have in common.
type habits struct {
	// written holds the offsets of the pages that the very first use wrote.
	written atomic.Pointer[[]int]
}

// prepare asks for pages to be mapped one at a time. The system may refuse.
func (m *mapped) prepare() {
	_ = unix.Madvise(m.reserved, unix.MADV_NOHUGEPAGE)
	disableFaultAround(m.reserved[:len(m.template.bytes)])
	m.ownUsualPages()
}

// Reset copies the template over the written pages, which stay private. That
// costs a tenth as much as discarding them and faulting them in again.
func (m *mapped) Reset() error {
	bytes := m.reserved[:m.reached]
	scan := newScan()
	defer scan.release()
	if !scan.findWritten(bytes, mostKept) {
		return m.discard()
	}
	written := scan.size()
	if m.uses++; m.uses == 1 {
		m.firstUse = written
		m.learnUsualPages(scan)
	}
	// Pages that only earlier uses wrote pile up, and each is copied every time.
	if written > m.firstUse+m.firstUse/2+128<<10 || m.uses == mostUses {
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
	touched := m.reserved[:m.reached]
	m.history, m.reached = history{}, 0
	if err := unix.Madvise(touched, unix.MADV_DONTNEED); err != nil {
		return err
	}
	m.ownUsualPages()
	return nil
}

func (m *mapped) learnUsualPages(scan *scan) {
	if m.template.written.Load() != nil || m.firstUse > mostUsual {
		return
	}
	var pages []int
	for start, end := range scan.spans {
		for page := start; page < min(end, len(m.template.bytes)); page += os.Getpagesize() {
			pages = append(pages, page)
		}
	}
	m.template.written.Store(&pages)
}

// ownUsualPages writes to the pages that a use is likely to. A guest reads a page
// before it writes, and replacing a page that was read interrupts every other core.
func (m *mapped) ownUsualPages() {
	if pages := m.template.written.Load(); pages != nil {
		for _, page := range *pages {
			m.reserved[page] = m.template.bytes[page]
		}
		m.reached = len(m.template.bytes)
	}
}
