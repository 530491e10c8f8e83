package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/sandbox/internal/warden"
)

// nobody is who the host sees when the operator is root.
const nobody = 65534

const bubblewrapHint = "bubblewrap 0.7 or later must be allowed to make user namespaces (see docs/sandbox.md); or use Docker or Podman, with --sandbox-image"

type bubblewrap struct {
	settings
	system func() layout
	// cgroups is the folder in which each sandbox gets a cgroup, or "".
	cgroups func() string
}

func newBubblewrap(chosen settings) (Backend, error) {
	return &bubblewrap{
		settings: chosen,
		system:   sync.OnceValue(chosen.systemLayout),
		cgroups:  sync.OnceValue(func() string { return usableCgroups(chosen) }),
	}, nil
}

func (b *bubblewrap) Start(ctx context.Context, programs ...string) (Sandbox, error) {
	j := &jail{limits: b.limits, exited: make(chan struct{}), said: diagnostics()}
	if err := b.launch(ctx, j, programs); err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, notStarted("bubblewrap", j.said.String()+err.Error(), bubblewrapHint)
	}
	return newBox(j, b.limits, 50*time.Millisecond), nil
}

func (b *bubblewrap) launch(ctx context.Context, j *jail, programs []string) error {
	host, inside, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return err
	}
	j.control, j.path = host, b.system().path
	command, err := b.command(inside, programs)
	if err == nil {
		j.cgroup, err = makeCgroup(b.cgroups(), b.limits)
	}
	if err == nil {
		j.cgroup.hold(command.SysProcAttr)
		err = j.begin(command)
	}
	closeAll(command.ExtraFiles...)
	if err != nil {
		host.Close()
		return errors.Join(err, j.cgroup.remove())
	}
	defer context.AfterFunc(ctx, func() { _ = command.Process.Kill() })()
	folders, err := receive(host)
	if err != nil {
		return errors.Join(errors.New("bwrap exited"), j.stop())
	}
	j.proc, j.scratch = folders[0], folders[1:]
	return nil
}

// command returns bwrap's command line. Its ExtraFiles are the caller's to close, even after an error.
func (b *bubblewrap) command(control *os.File, programs []string) (*exec.Cmd, error) {
	command := exec.Command(b.program,
		"--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try", "--hostname", "sandbox",
		"--as-pid-1", "--die-with-parent", "--cap-drop", "ALL")
	add := func(args ...string) { command.Args = append(command.Args, args...) }
	pass := func(file *os.File) string {
		command.ExtraFiles = append(command.ExtraFiles, file)
		return strconv.Itoa(unix.Stderr + len(command.ExtraFiles))
	}
	pass(control)
	command.Dir = "/"
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	// The warden must not need a new thread once a flood has taken them all.
	command.Env = []string{
		"GOMAXPROCS=1", "GOGC=off", "GOMEMLIMIT=32MiB",
		fmt.Sprintf("%s=%d", warden.Tasks, b.limits.Get(limits.SandboxProcesses)+spareTasks),
	}
	if !b.network {
		add("--unshare-net")
	}
	if user := strconv.Itoa(userID); os.Geteuid() != 0 {
		add("--unshare-user", "--uid", user, "--gid", user)
	} else {
		// bwrap stays root, to reach what it must mount, and the warden becomes nobody.
		add("--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--cap-add", "CAP_CHOWN")
		command.Env = append(command.Env, warden.User+"="+user)
		ids := swapIDs(userID, nobody)
		command.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER
		command.SysProcAttr.UidMappings, command.SysProcAttr.GidMappings = ids, ids
		command.SysProcAttr.GidMappingsEnableSetgroups = true
	}

	add(b.system().args...)
	add(lend(programs)...)
	for _, file := range b.system().files {
		content, err := filledPipe(file.Content)
		if err != nil {
			return command, err
		}
		add("--perms", "0644", "--file", pass(content), file.Path)
	}
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return command, err
	}
	add("--remount-ro", "/dev", "--remount-ro", "/", "/proc/self/fd/"+pass(self))
	return command, nil
}

// swapIDs maps every id up to high to itself, except that low and high change places.
func swapIDs(low, high int) []syscall.SysProcIDMap {
	return []syscall.SysProcIDMap{
		{ContainerID: 0, HostID: 0, Size: low},
		{ContainerID: low, HostID: high, Size: 1},
		{ContainerID: low + 1, HostID: low + 1, Size: high - low - 1},
		{ContainerID: high, HostID: low, Size: 1},
	}
}

// begin starts bwrap from a thread that outlives it, since Linux kills it with the thread that started it.
func (j *jail) begin(command *exec.Cmd) error {
	command.Stderr = j.said
	j.bwrap = command
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(j.exited)
		err := command.Start()
		if started <- err; err == nil {
			_ = command.Wait() // What it said explains more than its status.
		}
	}()
	return <-started
}

// filledPipe takes less than a pipe's buffer.
func filledPipe(content []byte) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	if _, err := writer.Write(content); err != nil {
		reader.Close()
		return nil, err
	}
	return reader, nil
}
