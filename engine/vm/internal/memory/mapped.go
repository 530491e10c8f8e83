//go:build linux || darwin

package memory

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	readWrite = unix.PROT_READ | unix.PROT_WRITE
	anonymous = unix.MAP_PRIVATE | unix.MAP_ANON | unix.MAP_NORESERVE
)

// sharedFile holds a template in a file that has no name. Mapping a cache entry
// instead would let whoever truncates it crash the process.
type sharedFile struct {
	file  *os.File
	bytes []byte
	habits
}

func share(size int) ([]byte, sharedPages, error) {
	file, err := namelessFile()
	if err != nil {
		return nil, nil, err
	}
	shared := &sharedFile{file: file}
	if err = file.Truncate(int64(size)); err == nil && size > 0 {
		shared.bytes, err = unix.Mmap(int(file.Fd()), 0, size, readWrite, unix.MAP_SHARED)
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return shared.bytes, shared, nil
}

func (s *sharedFile) close() error {
	if s.bytes == nil {
		return s.file.Close()
	}
	return errors.Join(unix.Munmap(s.bytes), s.file.Close())
}

func (s *sharedFile) clone(limit int) (Linear, error) {
	reserved, err := unix.Mmap(-1, 0, max(limit, 1), unix.PROT_NONE, anonymous)
	if err != nil {
		return nil, err
	}
	m := &mapped{template: s, reserved: reserved, usable: len(s.bytes)}
	if err := mapOver(reserved[:m.usable], int(s.file.Fd()), unix.MAP_PRIVATE); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	m.prepare()
	return m, nil
}

func mapOver(bytes []byte, descriptor, flags int) error {
	if len(bytes) == 0 {
		return nil
	}
	_, err := unix.MmapPtr(descriptor, 0, unsafe.Pointer(&bytes[0]), uintptr(len(bytes)), readWrite, flags|unix.MAP_FIXED)
	return err
}

// mapped is a copy-on-write view of the template, then address space to grow into.
type mapped struct {
	template *sharedFile
	reserved []byte
	// usable bytes are readable and writable. Those beyond reached are untouched.
	usable, reached int
	history
}

func (m *mapped) Resize(size int) ([]byte, error) {
	if size > len(m.reserved) {
		return nil, unix.ENOMEM
	}
	if size > m.usable {
		if err := unix.Mprotect(m.reserved[m.usable:size], readWrite); err != nil {
			return nil, err
		}
		m.usable = size
	}
	m.reached = max(m.reached, size)
	return m.reserved[:size:size], nil
}

func (m *mapped) Close() error { return unix.Munmap(m.reserved) }
