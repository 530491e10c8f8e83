package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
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
	j := &jail{limits: b.limits, path: b.system().path, exited: make(chan struct{}), said: diagnostics()}
	if err := b.launch(ctx, j, programs); err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, notStarted("bubblewrap", j.said.String()+err.Error(), bubblewrapHint)
	}
	return newBox(j, b.limits, 50*time.Millisecond), nil
}

func (b *bubblewrap) launch(ctx context.Context, j *jail, programs []string) (err error) {
	var control, mapper, mapping *os.File
	if j.control, control, err = socketPair(unix.SOCK_SEQPACKET); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		if mapper, mapping, err = socketPair(unix.SOCK_STREAM); err != nil {
			closeAll(j.control, control)
			return err
		}
		defer mapper.Close()
	}
	command, err := b.command(control, mapping, programs)
	if err == nil {
		j.cgroup, err = makeCgroup(b.cgroups(), b.limits)
	}
	if err == nil {
		j.cgroup.hold(command.SysProcAttr)
		err = j.begin(command)
	}
	if closeAll(command.ExtraFiles...); err != nil {
		j.control.Close()
		return errors.Join(err, j.cgroup.remove())
	}
	if mapper != nil {
		err = mapUsers(mapper)
	}
	defer context.AfterFunc(ctx, func() { shutdown(j.control, unix.SHUT_RDWR) })()
	var folders []*os.File
	if err == nil {
		folders, err = receive(j.control)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, unix.EPIPE) {
		err = errors.New("bwrap exited")
	}
	if err != nil {
		return errors.Join(err, j.stop())
	}
	j.proc, j.scratch = folders[0], folders[1:]
	return nil
}

// command returns bwrap's command line. Its ExtraFiles are the caller's to close, even after an error.
func (b *bubblewrap) command(control, mapping *os.File, programs []string) (*exec.Cmd, error) {
	command := exec.Command(b.program,
		"--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try", "--hostname", "sandbox",
		"--as-pid-1", "--die-with-parent", "--cap-drop", "ALL")
	add := func(args ...string) { command.Args = append(command.Args, args...) }
	pass := func(file *os.File) string {
		command.ExtraFiles = append(command.ExtraFiles, file)
		return strconv.Itoa(unix.Stderr + len(command.ExtraFiles))
	}
	pass(control)
	command.Dir = "/"
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	// The warden must not want a new thread once a flood has taken them all.
	command.Env = []string{
		"GOMAXPROCS=1", "GOGC=off", "GOMEMLIMIT=32MiB", "GODEBUG=containermaxprocs=0,updatemaxprocs=0,decoratemappings=0",
		fmt.Sprintf("%s=%d", warden.Tasks, b.limits.Get(limits.SandboxProcesses)+spareTasks),
	}
	if !b.network {
		add("--unshare-net")
	}
	if user := strconv.Itoa(userID); mapping == nil {
		add("--uid", user, "--gid", user)
	} else {
		// bwrap stays root, to reach what it must mount, and the warden becomes nobody.
		add("--cap-add", "CAP_SETUID", "--cap-add", "CAP_CHOWN", "--info-fd", pass(mapping), "--userns-block-fd", pass(mapping))
		command.Env = append(command.Env, warden.User+"="+user)
		command.SysProcAttr.Credential = &syscall.Credential{Gid: nobody}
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
	filter, err := filledPipe(b.system().filter)
	if err != nil {
		return command, err
	}
	add("--seccomp", pass(filter))
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return command, err
	}
	add("--remount-ro", "/dev", "--remount-ro", "/", "/proc/self/fd/"+pass(self))
	return command, nil
}

// mapUsers answers a bwrap that root has started, which waits for its user
// namespace to be mapped. Making the namespace here instead would need a full
// fork, whose cost grows with the host's memory.
func mapUsers(bwrap *os.File) error {
	var info struct {
		PID int `json:"child-pid"`
	}
	if err := json.UnmarshalDecode(jsontext.NewDecoder(bwrap), &info); err != nil {
		return err
	}
	// The sandbox's user and nobody change places.
	ids := fmt.Appendf(nil, "0 0 %[1]d\n%[1]d %[2]d 1\n%[3]d %[3]d %[4]d\n%[2]d %[1]d 1\n", userID, nobody, userID+1, nobody-userID-1)
	for _, name := range []string{"uid_map", "gid_map"} {
		if err := os.WriteFile(fmt.Sprintf("/proc/%d/%s", info.PID, name), ids, 0); err != nil {
			_ = unix.Kill(info.PID, unix.SIGKILL) // It would wait for ever.
			return err
		}
	}
	_, err := bwrap.Write([]byte{0})
	return err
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
