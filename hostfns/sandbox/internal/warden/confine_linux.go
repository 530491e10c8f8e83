package warden

import (
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// confine gives up what bubblewrap has left, before anything from a pack arrives.
func confine(tasks string) {
	// When memory runs out, the kernel should pick on the sandbox. Some containers forbid the write.
	if fd, err := unix.Open("/proc/self/oom_score_adj", unix.O_WRONLY, 0); err == nil {
		_, _ = unix.Write(fd, []byte("1000"))
		unix.Close(fd)
	}
	if user, isRoot := syscall.Getenv(User); isRoot {
		become(user)
	}
	var none [2]unix.CapUserData
	must("dropping capabilities", unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
	// A change of user clears the signal that bubblewrap asked for.
	must("tying the sandbox to the host", unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0))
	// Commands have the warden's user, but cannot trace it or open its descriptors.
	must("hiding the warden", unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
	sealDescriptors()
	dropSignalHandlers()

	most, err := strconv.ParseUint(tasks, 10, 64)
	must("reading the process limit", err)
	lower(unix.RLIMIT_NPROC, most)
	// One byte, unlike none, also keeps core dumps from the host's crash reporter.
	lower(unix.RLIMIT_CORE, 1)
	unix.Umask(0o022)

	must("refusing new privileges", unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	scopeSockets()
	filterSyscalls()
}

func become(user string) {
	id, err := strconv.Atoi(user)
	must("reading the user", err)
	for _, dir := range Scratch[:Owned] {
		must("handing over "+dir, unix.Chown(dir, id, id))
	}
	must("changing user", syscall.Setresuid(id, id, id))
}

// sealDescriptors keeps commands from inheriting what the host's own parent left open.
func sealDescriptors() {
	dir, err := unix.Open("/proc/self/fd", unix.O_RDONLY|unix.O_DIRECTORY, 0)
	must("listing descriptors", err)
	defer unix.Close(dir)
	buffer := make([]byte, 4096)
	for {
		length, err := unix.ReadDirent(dir, buffer)
		must("listing descriptors", err)
		if length == 0 {
			return
		}
		_, _, names := unix.ParseDirent(buffer[:length], -1, nil)
		for _, name := range names {
			if fd, err := strconv.Atoi(name); err == nil {
				unix.CloseOnExec(fd)
			}
		}
	}
}

// dropSignalHandlers makes the warden deaf: from inside, process 1 gets only
// the signals that it handles.
func dropSignalHandlers() {
	var standard [4]uint64
	for signal := uintptr(1); signal <= 64; signal++ {
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(&standard)), 0, 8, 0, 0)
	}
}

func lower(resource int, most uint64) {
	var limit unix.Rlimit
	must("reading a limit", unix.Getrlimit(resource, &limit))
	most = min(most, limit.Max)
	must("setting a limit", unix.Setrlimit(resource, &unix.Rlimit{Cur: most, Max: most}))
}

// scopeSockets hides the host's abstract sockets from a sandbox that shares its
// network. Kernels before 6.12 cannot.
func scopeSockets() {
	rules := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&rules)), unsafe.Sizeof(rules), 0)
	if errno != 0 {
		return
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		must("hiding abstract sockets", errno)
	}
	unix.Close(int(fd))
}
