package memory

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// From linux/userfaultfd.h.
const (
	faultsInUserModeOnly = 1
	faultAPIVersion      = 0xaa
	faultAPIRequest      = 0xc018aa3f
	faultRegisterRequest = 0xc020aa00
	// With this feature the kernel handles every fault itself, so none waits for us.
	faultFeatureAsync = 1 << 15
	faultModeProtect  = 1 << 1
)

var faultDescriptor = sync.OnceValues(func() (int, error) {
	descriptor, _, errno := unix.Syscall(unix.SYS_USERFAULTFD, faultsInUserModeOnly|unix.O_CLOEXEC, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	handshake := [3]uint64{faultAPIVersion, faultFeatureAsync}
	_, err := ioctl(int(descriptor), faultAPIRequest, unsafe.Pointer(&handshake))
	return int(descriptor), err
})

// disableFaultAround stops Linux mapping 16 pages of a file for each that is read.
// Every clone's pages count towards the resident size, shared or not, and each
// scan must visit them. Registering the range is enough: no page is ever protected.
func disableFaultAround(bytes []byte) {
	if descriptor, err := faultDescriptor(); err == nil && len(bytes) > 0 {
		registration := [4]uint64{uint64(uintptr(unsafe.Pointer(&bytes[0]))), uint64(len(bytes)), faultModeProtect}
		_, _ = ioctl(descriptor, faultRegisterRequest, unsafe.Pointer(&registration))
	}
}
