package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/limits"
)

// A folder stands in for the kernel's hierarchy, so this shows what is written, not that it holds.
func TestCgroupFiles(t *testing.T) {
	root := t.TempDir()
	slice := filepath.Join(root, "app.slice")
	if err := errors.Join(os.MkdirAll(slice+"/shell.scope", 0o755), os.WriteFile(slice+"/cgroup.subtree_control", []byte("memory pids\n"), 0o644)); err != nil {
		t.Fatal(err)
	}
	for membership, want := range map[string]string{"0::/app.slice/shell.scope\n": slice, "4:memory:/app.slice\n0::/\n": "", "4:memory:/app.slice\n": ""} {
		if got := cgroupParent(root, membership); got != want {
			t.Errorf("%q: got %q, want %q", membership, got, want)
		}
	}
	made, err := makeCgroup(slice, limits.Limits{limits.SandboxMemory: 100, limits.SandboxDisk: 20, limits.SandboxProcesses: 8})
	if err != nil {
		t.Fatal(err)
	}
	defer made.dir.Close()
	dir := made.dir.Name()
	if got := readText(dir+"/memory.max") + " " + readText(dir+"/pids.max"); got != "120 40" || made.killedForMemory() {
		t.Errorf("got %s", got)
	}
	if err := os.WriteFile(dir+"/memory.events", []byte("oom 1\noom_kill 1\noom_group_kill 0\n"), 0o644); err != nil || !made.killedForMemory() {
		t.Errorf("the kill went unseen: %v", err)
	}
}
