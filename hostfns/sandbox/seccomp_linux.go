package sandbox

import (
	"encoding/binary"
	"runtime"

	"golang.org/x/sys/unix"
)

// Offsets into the kernel's seccomp_data.
const (
	offsetNumber   = 0
	offsetArch     = 4
	offsetArgument = 16
)

// x32Calls is the first number of the x32 ABI, which would get around the lists.
const x32Calls = 0x40000000

// A user namespace is allowed, for root inside. Without these others it gives no power.
const otherNamespaces = unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP

// absentCalls lists the calls that seem not to exist, so that programs do without them.
var absentCalls = [...]uint32{
	// Their flags are in memory, where a filter cannot see them.
	unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP,
	// They hold memory that belongs to no process and no limited file system.
	unix.SYS_MEMFD_CREATE, unix.SYS_MEMFD_SECRET, unix.SYS_SHMGET, unix.SYS_MSGGET, unix.SYS_SEMGET,
	// They reach state of the host that no namespace hides.
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_SYSLOG, unix.SYS_OPEN_BY_HANDLE_AT,
	// They are the usual ways into the kernel.
	unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SETNS, unix.SYS_FSOPEN,
}

// seccompFilter returns the BPF program that bwrap installs.
func seccompFilter() []byte {
	arch := uint32(unix.AUDIT_ARCH_X86_64)
	if runtime.GOARCH == "arm64" {
		arch = unix.AUDIT_ARCH_AARCH64
	}
	program := []unix.SockFilter{
		bpfLoad(offsetArch), bpfSkip(unix.BPF_JEQ, arch, 1, 0), bpfFail(unix.ENOSYS),
		bpfLoad(offsetNumber), bpfSkip(unix.BPF_JGE, x32Calls, 0, 1), bpfFail(unix.ENOSYS),
	}
	for _, call := range absentCalls {
		program = append(program, bpfSkip(unix.BPF_JEQ, call, 0, 1), bpfFail(unix.ENOSYS))
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	for _, call := range []uint32{unix.SYS_CLONE, unix.SYS_UNSHARE} {
		program = append(program, bpfSkip(unix.BPF_JEQ, call, 0, 4),
			bpfLoad(offsetArgument), bpfSkip(unix.BPF_JSET, otherNamespaces, 0, 1), bpfFail(unix.EPERM), allow)
	}
	// Some other families, such as vsock, pass through a network namespace.
	families := []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}
	program = append(program, bpfSkip(unix.BPF_JEQ, unix.SYS_SOCKET, 0, len(families)+2), bpfLoad(offsetArgument))
	for i, family := range families {
		program = append(program, bpfSkip(unix.BPF_JEQ, family, len(families)-i, 0))
	}
	program = append(program, bpfFail(unix.EAFNOSUPPORT), allow)
	encoded, _ := binary.Append(nil, binary.NativeEndian, program) // Its size is fixed.
	return encoded
}

func bpfLoad(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func bpfSkip(test uint16, value uint32, ifTrue, ifFalse int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: uint8(ifTrue), Jf: uint8(ifFalse)}
}

func bpfFail(errno unix.Errno) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}
}
