package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sys/unix"

	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/sandbox/internal/warden"
)

const rootNote = "\nwasmeval: under bubblewrap, root cannot change system folders. To install packages, use Docker or Podman, with --sandbox-image.\n"

// mostPathEntries keeps a long PATH times a long name from filling memory.
const mostPathEntries = 100

// jail is a running bubblewrap sandbox.
type jail struct {
	limits limits.Limits
	path   string
	bwrap  *exec.Cmd
	// said may be read once exited is closed.
	said    *head
	exited  chan struct{}
	cgroup  *cgroup
	control *os.File
	// proc is the sandbox's own /proc, and scratch its writable file systems.
	proc    *os.File
	scratch []*os.File
}

func (j *jail) run(p process) (int, error) {
	reply, replyInside, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return 0, err
	}
	defer reply.Close()
	inside, finish, err := connect(p.Command)
	if err == nil {
		err = send(j.control, warden.Spawn, append([]*os.File{replyInside}, inside...)...)
	}
	closeAll(append(inside, replyInside)...)
	if err == nil {
		_, err = reply.WriteString(j.request(p))
	}
	var code [1]byte
	if err == nil {
		shutdown(reply, unix.SHUT_WR)
		_, err = io.ReadFull(reply, code[:])
	}
	finish()
	if err == nil && p.Root && code[0] != 0 {
		_, _ = io.WriteString(p.Stderr, rootNote)
	}
	return int(code[0]), err
}

func (j *jail) request(p process) string {
	args, user := p.Args, "sandbox"
	if p.Root {
		args, user = append([]string{"/usr/bin/unshare", "--map-root-user", "--"}, args...), "root"
	}
	paths := args[:1]
	if !strings.Contains(args[0], "/") {
		paths = strings.SplitN(cmp.Or(p.Env["PATH"], j.path), ":", mostPathEntries)
		for i, dir := range paths {
			paths[i] = path.Join(dir, args[0])
		}
	}
	fields := slices.Concat([]string{strconv.FormatUint(p.mark, 10), p.Dir, strconv.Itoa(len(paths))}, paths, []string{strconv.Itoa(len(args))}, args, p.environ)
	for _, standard := range [][2]string{{"HOME", Home}, {"LANG", "C.UTF-8"}, {"PATH", j.path}, {"USER", user}} {
		if _, set := p.Env[standard[0]]; !set {
			fields = append(fields, standard[0]+"="+standard[1])
		}
	}
	return strings.Join(fields, "\x00") + "\x00"
}

// connect makes a command's standard streams. Finish, called once it has exited,
// returns when all that it wrote has been copied.
func connect(command Command) (inside []*os.File, finish func(), err error) {
	var outside []*os.File
	for i := range 3 {
		reader, writer, err := os.Pipe()
		if err != nil {
			return inside, func() { closeAll(outside...) }, err
		}
		// The command may open /dev/stdout again, and may not be the pipe's owner.
		_ = reader.Chmod(0o666)
		if i == 0 {
			reader, writer = writer, reader
		}
		outside, inside = append(outside, reader), append(inside, writer)
	}
	var copying sync.WaitGroup
	copying.Go(func() {
		if command.Stdin != nil {
			_, _ = io.Copy(outside[0], command.Stdin) // A command need not read its input.
		}
		outside[0].Close()
	})
	copying.Go(func() { forward(outside[1], command.Stdout) })
	copying.Go(func() { forward(outside[2], command.Stderr) })
	return inside, func() {
		for _, file := range outside {
			_ = file.SetDeadline(time.Now()) // It may be closed already.
		}
		copying.Wait()
	}, nil
}

// forward copies from a pipe until its end or its deadline. A background process
// may hold the pipe open, so what is in it at the deadline is the last to count.
func forward(pipe *os.File, to io.Writer) {
	buffer := make([]byte, 16<<10)
	// The wrappers keep io from using buffers of its own.
	if _, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{pipe}, buffer); !errors.Is(err, os.ErrDeadlineExceeded) {
		pipe.Close()
		return
	}
	_ = pipe.SetDeadline(time.Time{})
	var waiting int
	_ = withFD(pipe, func(fd int) (err error) {
		waiting, err = unix.IoctlGetInt(fd, unix.TIOCINQ)
		return err
	})
	_, _ = io.CopyN(to, pipe, int64(waiting))
	go func() {
		_, _ = io.Copy(io.Discard, pipe)
		pipe.Close()
	}()
}

func (j *jail) listen(context.Context) (net.Listener, string, error) {
	reply, inside, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, "", err
	}
	defer reply.Close()
	err = send(j.control, warden.Listen, inside)
	if inside.Close(); err != nil {
		return nil, "", err
	}
	files, err := receive(reply)
	if err != nil {
		return nil, "", err
	}
	defer closeAll(files...)
	listener, err := net.FileListener(files[0])
	if err != nil {
		return nil, "", err
	}
	return netutil.LimitListener(listener, maxConnections), fmt.Sprintf("http://%s", listener.Addr()), nil
}

// stop prefers that the warden exit, since bwrap then waits for every process.
func (j *jail) stop() error {
	shutdown(j.control, unix.SHUT_RDWR)
	stuck := time.AfterFunc(2*time.Second, func() { _ = j.bwrap.Process.Kill() })
	<-j.exited
	stuck.Stop()
	closeAll(append([]*os.File{j.control, j.proc}, j.scratch...)...)
	return j.cgroup.remove()
}

// socketPair's ends block, which suits the warden.
func socketPair(kind int) (host, inside *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(fds[0]), "warden"), os.NewFile(uintptr(fds[1]), "host"), nil
}

func send(socket *os.File, kind byte, files ...*os.File) error {
	var fds []int
	for _, file := range files {
		fd := int(file.Fd())
		if err := unix.SetNonblock(fd, false); err != nil {
			return err
		}
		fds = append(fds, fd)
	}
	return withFD(socket, func(fd int) error { return warden.Send(fd, kind, fds...) })
}

func receive(socket *os.File) (files []*os.File, err error) {
	err = withFD(socket, func(fd int) error {
		_, fds, err := warden.Receive(fd)
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "sandbox"))
		}
		return err
	})
	return files, err
}

func shutdown(socket *os.File, how int) {
	_ = withFD(socket, func(fd int) error { return unix.Shutdown(fd, how) }) // The other end may have gone.
}

// withFD keeps the descriptor from being closed and reused while use runs.
func withFD(file *os.File, use func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	err = raw.Control(func(fd uintptr) { useErr = use(int(fd)) })
	return errors.Join(err, useErr)
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}
