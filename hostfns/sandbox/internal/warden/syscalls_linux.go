package warden

import (
	"syscall"
	"unsafe"
)

// What package syscall lacks. The numbers are the same on amd64 and arm64.
const (
	rlimitNproc = 6
	rlimitLocks = 10
	unlimited   = ^uint64(0)

	capabilityVersion = 0x20080522

	sysLandlockCreateRuleset = 444
	sysLandlockRestrictSelf  = 446
	scopeAbstractSockets     = 1

	pollIn = 1
)

type pollFD struct {
	fd              int32
	events, revents int16
}

// poll waits for ever if timeout is nil.
func poll(fds []pollFD, timeout *syscall.Timespec) error {
	_, _, errno := syscall.Syscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&fds[0])), uintptr(len(fds)), uintptr(unsafe.Pointer(timeout)), 0, 0, 0)
	if errno == syscall.EINTR {
		return nil
	}
	return failure(errno)
}

func prctl(option, value uintptr) error {
	_, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, option, value, 0, 0, 0, 0)
	return failure(errno)
}

func dropCapabilities() error {
	header, none := [2]uint32{capabilityVersion}, [6]uint32{}
	_, _, errno := syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&none)), 0)
	return failure(errno)
}

func failure(errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}
