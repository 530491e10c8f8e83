package warden

import (
	"errors"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// The codes that a shell gives a command that it cannot start.
const (
	exitCannotRun = 126
	exitNotFound  = 127
)

// Init runs on the main thread, which therefore starts every command. Some of
// what confine sets belongs to that thread alone.
func init() {
	if tasks, set := syscall.Getenv(Tasks); set && syscall.Getpid() == 1 {
		confine(tasks)
		greet()
		warden{}.serve()
	}
}

// must ends the warden, and so the sandbox, on any failure.
func must(doing string, err error) {
	if err != nil {
		complain(unix.Stderr, doing, err)
		syscall.Exit(1)
	}
}

func complain(fd int, subject string, err error) {
	_, _ = unix.Write(fd, []byte(subject[:min(len(subject), 1024)]+": "+err.Error()+"\n"))
}

// warden holds the running commands by process id. It uses one goroutine, since
// Go dies if it wants a new thread after a flood has taken them all.
type warden map[int]command

// command is a pidfd that tells of its exit, and the socket that awaits the code.
type command struct{ pidfd, reply int }

// orphanPollMs is how long an orphan may stay a zombie.
const orphanPollMs = 25

func greet() {
	var folders []int
	for _, name := range append([]string{"/proc"}, Scratch[:]...) {
		fd, err := unix.Open(name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		must("opening "+name, err)
		folders = append(folders, fd)
	}
	must("greeting the host", Send(ControlFD, Ready, folders...))
}

func (w warden) serve() {
	var watched []unix.PollFd
	for {
		timeout := -1
		if w.reap() {
			timeout = orphanPollMs
		}
		watched = append(watched[:0], unix.PollFd{Fd: ControlFD, Events: unix.POLLIN})
		for _, running := range w {
			watched = append(watched, unix.PollFd{Fd: int32(running.pidfd), Events: unix.POLLIN})
		}
		if _, err := unix.Poll(watched, timeout); err != unix.EINTR {
			must("waiting", err)
		}
		if watched[0].Revents != 0 {
			w.obey()
		}
	}
}

func (w warden) obey() {
	kind, fds, err := Receive(ControlFD)
	if errors.Is(err, unix.EPIPE) {
		syscall.Exit(0)
	}
	must("reading from the host", err)
	if kind == Listen {
		listen(fds[0])
		return
	}
	w.spawn(fds[0], fds[1:])
	for _, fd := range fds[1:] {
		unix.Close(fd)
	}
}

func listen(reply int) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must("making a socket", err)
	must("binding a port", unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	must("listening", unix.Listen(socket, 128))
	must("passing the listener", Send(reply, Listen, socket))
	unix.Close(socket)
	unix.Close(reply)
}

func (w warden) spawn(reply int, stdio []int) {
	fields := strings.Split(readAll(reply), "\x00")
	mark, err := strconv.ParseUint(fields[0], 10, 64)
	must("reading a command", err)
	count, err := strconv.Atoi(fields[2])
	must("reading a command", err)
	dir, args, environ := fields[1], fields[3:3+count], fields[3+count:len(fields)-1]

	refuse := func(subject string, err error, code byte) {
		complain(stdio[2], subject, err)
		finish(reply, code)
	}
	if err := unix.Chdir(dir); err != nil {
		refuse(dir, err, exitCannotRun)
		return
	}
	program, found := lookPath(args[0], environ)
	if !found {
		refuse(args[0], unix.ENOENT, exitNotFound)
		return
	}

	pidfd := -1
	setMark(mark)
	pid, err := syscall.ForkExec(program, args, &syscall.ProcAttr{
		Env:   environ,
		Files: []uintptr{uintptr(stdio[0]), uintptr(stdio[1]), uintptr(stdio[2])},
		Sys:   &syscall.SysProcAttr{Setsid: true, PidFD: &pidfd},
	})
	setMark(0)
	switch {
	case err == nil:
		w[pid] = command{pidfd, reply}
	case errors.Is(err, unix.ENOENT):
		refuse(args[0], err, exitNotFound)
	default:
		refuse(args[0], err, exitCannotRun)
	}
}

func setMark(mark uint64) {
	must("marking a command", unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: mark, Max: unix.RLIM_INFINITY}))
}

// reap collects every process that has exited, and reports whether any are left.
func (w warden) reap() bool {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WALL|unix.WNOHANG, nil)
		if pid <= 0 {
			return err != unix.ECHILD
		}
		if ended, found := w[pid]; found && !status.Stopped() {
			delete(w, pid)
			unix.Close(ended.pidfd)
			code := status.ExitStatus()
			if status.Signaled() {
				code = 128 + int(status.Signal())
			}
			finish(ended.reply, byte(code))
		}
	}
}

func finish(reply int, code byte) {
	_, _ = unix.Write(reply, []byte{code}) // The host may have stopped waiting.
	unix.Close(reply)
}

func readAll(fd int) string {
	var text strings.Builder
	var chunk [4096]byte
	for {
		length, err := unix.Read(fd, chunk[:])
		if err == unix.EINTR {
			continue
		}
		must("reading a command", err)
		if length == 0 {
			return text.String()
		}
		text.Write(chunk[:length])
	}
}

// lookPath stands in for exec.LookPath, which would make this package's init wait for many others.
func lookPath(name string, environ []string) (string, bool) {
	if strings.Contains(name, "/") {
		return name, true
	}
	for _, variable := range environ {
		if list, isPath := strings.CutPrefix(variable, "PATH="); isPath {
			for dir := range strings.SplitSeq(list, ":") {
				var info unix.Stat_t
				if unix.Stat(dir+"/"+name, &info) == nil && info.Mode&unix.S_IFMT == unix.S_IFREG && info.Mode&0o111 != 0 {
					return dir + "/" + name, true
				}
			}
		}
	}
	return "", false
}
