package memory

import (
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The PAGEMAP_SCAN request of Linux 6.7, from linux/fs.h.
const (
	pagemapScan = 0xc0606610

	pageIsFile    = 1 << 2
	pageIsPresent = 1 << 3
	pageIsSwapped = 1 << 4
)

type scanRequest struct {
	size, flags, start, end, walkEnd uint64
	regions                          *region
	regionCount, maxPages            uint64
	inverted, allOf, anyOf, returned uint64
}

type region struct {
	start, end, _ uint64
}

// scan asks the kernel which pages of a private mapping have been written.
type scan struct {
	request scanRequest
	regions [512]region
	found   int
}

var (
	scans   = sync.Pool{New: func() any { return new(scan) }}
	pagemap = sync.OnceValues(func() (int, error) {
		return unix.Open("/proc/self/pagemap", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	})
)

func newScan() *scan { return scans.Get().(*scan) }

func (s *scan) release() { scans.Put(s) }

// findWritten reports false if the kernel cannot tell, or if more than most bytes were written.
func (s *scan) findWritten(bytes []byte, most int) bool {
	descriptor, err := pagemap()
	if err != nil || len(bytes) == 0 {
		return false
	}
	start := uint64(uintptr(unsafe.Pointer(&bytes[0])))
	s.request = scanRequest{
		size:  uint64(unsafe.Sizeof(s.request)),
		start: start, end: start + uint64(len(bytes)),
		regions: &s.regions[0], regionCount: uint64(len(s.regions)),
		maxPages: uint64(most / os.Getpagesize()),
		inverted: pageIsFile, allOf: pageIsFile, anyOf: pageIsPresent | pageIsSwapped,
	}
	s.found, err = ioctl(descriptor, pagemapScan, unsafe.Pointer(&s.request))
	return err == nil && s.request.walkEnd == s.request.end
}

func ioctl(descriptor int, request uintptr, argument unsafe.Pointer) (int, error) {
	result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(descriptor), request, uintptr(argument))
	if errno != 0 {
		return 0, errno
	}
	return int(result), nil
}

// spans yields the offsets at which each run of written pages starts and ends.
func (s *scan) spans(yield func(start, end int) bool) {
	for _, r := range s.regions[:s.found] {
		if !yield(int(r.start-s.request.start), int(r.end-s.request.start)) {
			return
		}
	}
}

func (s *scan) size() int {
	size := 0
	for start, end := range s.spans {
		size += end - start
	}
	return size
}
