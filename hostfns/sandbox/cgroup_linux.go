package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/limits"
)

const cgroupPrefix = "wasmeval-"

// cgroup is a version 2 control group, which backs the watchdog with hard
// limits. Nil is none.
type cgroup struct{ dir *os.File }

// usableCgroups returns a folder in which the operator may make cgroups and
// start processes, or "".
func usableCgroups(chosen settings) string {
	parent := cgroupParent("/sys/fs/cgroup", readText("/proc/self/cgroup"))
	trial, _ := makeCgroup(parent, chosen.limits)
	if trial == nil {
		return ""
	}
	probe := exec.Command(chosen.program, "--version")
	probe.SysProcAttr = &syscall.SysProcAttr{}
	trial.hold(probe.SysProcAttr)
	if errors.Join(probe.Run(), trial.remove()) != nil {
		return ""
	}
	// A killed run leaves its cgroups behind. The kernel removes only empty ones.
	stale, _ := filepath.Glob(filepath.Join(parent, cgroupPrefix+"*"))
	for _, dir := range stale {
		if info, err := os.Stat(dir); err == nil && time.Since(info.ModTime()) > time.Hour {
			os.Remove(dir)
		}
	}
	return parent
}

// cgroupParent looks at our own cgroup and then the one above, since a cgroup
// that holds processes cannot, as a rule, pass controllers down.
func cgroupParent(root, membership string) string {
	_, own, found := strings.Cut("\n"+membership, "\n0::/")
	if !found {
		return ""
	}
	own, _, _ = strings.Cut(own, "\n")
	for _, name := range []string{own, filepath.Dir(own)} {
		dir := filepath.Join(root, name)
		controllers := strings.Fields(readText(filepath.Join(dir, "cgroup.subtree_control")))
		if slices.Contains(controllers, "memory") && slices.Contains(controllers, "pids") {
			return dir
		}
	}
	return ""
}

func makeCgroup(parent string, allowed limits.Limits) (*cgroup, error) {
	if parent == "" {
		return nil, nil
	}
	name, err := os.MkdirTemp(parent, cgroupPrefix)
	if err != nil {
		return nil, err
	}
	set := func(file string, value uint64) error {
		return os.WriteFile(filepath.Join(name, file), strconv.AppendUint(nil, value, 10), 0o644)
	}
	_ = set("memory.swap.max", 0) // It is absent without swap accounting.
	dir, err := os.Open(name)
	err = errors.Join(err, set("memory.max", memoryCap(allowed)), set("pids.max", min(allowed.Get(limits.SandboxProcesses)+2*spareTasks, 1<<22)))
	if err != nil {
		dir.Close()
		return nil, errors.Join(err, os.Remove(name))
	}
	return &cgroup{dir}, nil
}

// hold makes a process start in the cgroup.
func (c *cgroup) hold(attributes *syscall.SysProcAttr) {
	if c != nil {
		attributes.UseCgroupFD, attributes.CgroupFD = true, int(c.dir.Fd())
	}
}

func (c *cgroup) killedForMemory() bool {
	return c != nil && sumFields(readText(filepath.Join(c.dir.Name(), "memory.events")), "oom_kill ") > 0
}

func (c *cgroup) remove() error {
	if c == nil {
		return nil
	}
	c.dir.Close()
	return os.Remove(c.dir.Name())
}
