package sandbox

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// unusedIDs starts a range of host users that neither people nor systemd are given.
const unusedIDs = 0x7000_0000

// localPodmanArgs keeps out the host's variables. It also keeps a container that root
// starts from being the host's root, and from asking for higher limits than the operator has.
func localPodmanArgs(tasks uint64) []string {
	if os.Geteuid() != 0 {
		return []string{"--env-host=false"}
	}
	var files unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files) // It cannot fail.
	ids := fmt.Sprintf("0:%d:65536", unusedIDs)
	return []string{
		"--env-host=false", "--uidmap", ids, "--gidmap", ids,
		"--ulimit", fmt.Sprintf("nofile=%d:%[1]d", min(files.Max, 1<<20)), "--ulimit", fmt.Sprintf("nproc=%d:%[1]d", tasks),
	}
}
