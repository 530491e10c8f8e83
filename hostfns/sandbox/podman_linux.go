package sandbox

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// unusedIDs starts a range of host users that neither people nor systemd are given.
const unusedIDs = 0x7000_0000

// localPodmanArgs keeps a container that root starts from being the host's
// root, and from asking for higher limits than the operator has.
func localPodmanArgs() []string {
	if os.Geteuid() != 0 {
		return nil
	}
	ids := fmt.Sprintf("0:%d:65536", unusedIDs)
	args := []string{"--uidmap", ids, "--gidmap", ids}
	for name, resource := range map[string]int{"nofile": unix.RLIMIT_NOFILE, "nproc": unix.RLIMIT_NPROC} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil {
			args = append(args, "--ulimit", fmt.Sprintf("%s=%d:%[2]d", name, min(limit.Max, 1<<20)))
		}
	}
	return args
}
