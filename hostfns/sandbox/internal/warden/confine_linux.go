package warden

import (
	"strconv"
	"syscall"
	"unsafe"
)

// confine gives up what bubblewrap has left, before anything from a pack arrives.
func confine(tasks string) {
	// When memory runs out, the kernel should pick on the sandbox. Some containers forbid the write.
	if fd, err := syscall.Open("/proc/self/oom_score_adj", syscall.O_WRONLY, 0); err == nil {
		_, _ = syscall.Write(fd, []byte("1000"))
		syscall.Close(fd)
	}
	if user, isRoot := syscall.Getenv(User); isRoot {
		become(user)
	}
	must("dropping capabilities", dropCapabilities())
	// A change of user clears the signal that bubblewrap asked for.
	must("tying the sandbox to the host", prctl(syscall.PR_SET_PDEATHSIG, uintptr(syscall.SIGKILL)))
	// Commands have the warden's user, but cannot trace it or open its descriptors.
	must("hiding the warden", prctl(syscall.PR_SET_DUMPABLE, 0))
	sealDescriptors()
	dropSignalHandlers()

	most, err := strconv.ParseUint(tasks, 10, 64)
	must("reading the process limit", err)
	lower(rlimitNproc, most)
	// One byte, unlike none, also keeps core dumps from the host's crash reporter.
	lower(syscall.RLIMIT_CORE, 1)
	syscall.Umask(0o022)
	scopeSockets()
}

func become(user string) {
	id, err := strconv.Atoi(user)
	must("reading the user", err)
	for _, dir := range Scratch[:Owned] {
		must("handing over "+dir, syscall.Chown(dir, id, id))
	}
	must("changing user", syscall.Setresuid(id, id, id))
}

// sealDescriptors keeps commands from inheriting what the host's own parent left open.
func sealDescriptors() {
	dir, err := syscall.Open("/proc/self/fd", syscall.O_RDONLY|syscall.O_DIRECTORY, 0)
	must("listing descriptors", err)
	defer syscall.Close(dir)
	buffer := make([]byte, 4096)
	for {
		length, err := syscall.ReadDirent(dir, buffer)
		must("listing descriptors", err)
		if length == 0 {
			return
		}
		_, _, names := syscall.ParseDirent(buffer[:length], -1, nil)
		for _, name := range names {
			if fd, err := strconv.Atoi(name); err == nil {
				syscall.CloseOnExec(fd)
			}
		}
	}
}

// dropSignalHandlers makes the warden deaf: from inside, process 1 gets only
// the signals that it handles.
func dropSignalHandlers() {
	var standard [4]uint64
	for signal := uintptr(1); signal <= 64; signal++ {
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(&standard)), 0, 8, 0, 0)
	}
}

func lower(resource int, most uint64) {
	var limit syscall.Rlimit
	must("reading a limit", syscall.Getrlimit(resource, &limit))
	most = min(most, limit.Max)
	must("setting a limit", syscall.Setrlimit(resource, &syscall.Rlimit{Cur: most, Max: most}))
}

// scopeSockets hides the host's abstract sockets from a sandbox that shares its
// network. Kernels before 6.12 cannot.
func scopeSockets() {
	rules := struct{ files, network, scopes uint64 }{scopes: scopeAbstractSockets}
	fd, _, errno := syscall.Syscall(sysLandlockCreateRuleset, uintptr(unsafe.Pointer(&rules)), unsafe.Sizeof(rules), 0)
	if errno != 0 {
		return
	}
	_, _, errno = syscall.Syscall(sysLandlockRestrictSelf, fd, 0, 0)
	must("hiding abstract sockets", failure(errno))
	syscall.Close(int(fd))
}
