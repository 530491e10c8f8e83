package warden

import (
	"strconv"
	"strings"
	"sync"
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
		w := warden{waiting: map[int]int{}, spawned: make(chan struct{}, 1)}
		go w.reap()
		w.serve()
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

type warden struct {
	mu sync.Mutex
	// waiting maps a command's process to the socket that awaits its exit code.
	waiting map[int]int
	spawned chan struct{}
}

func (w *warden) serve() {
	var folders []int
	for _, name := range append([]string{"/proc"}, Scratch[:]...) {
		fd, err := unix.Open(name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		must("opening "+name, err)
		folders = append(folders, fd)
	}
	must("greeting the host", Send(ControlFD, Ready, folders...))
	for {
		kind, fds, err := Receive(ControlFD)
		if err == unix.EPIPE {
			syscall.Exit(0)
		}
		must("reading from the host", err)
		if kind == Listen {
			listen(fds[0])
			continue
		}
		w.spawn(fds[0], fds[1:])
		for _, fd := range fds[1:] {
			unix.Close(fd)
		}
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

func (w *warden) spawn(reply int, stdio []int) {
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

	w.mu.Lock()
	defer w.mu.Unlock()
	setMark(mark)
	pid, err := syscall.ForkExec(program, args, &syscall.ProcAttr{
		Env:   environ,
		Files: []uintptr{uintptr(stdio[0]), uintptr(stdio[1]), uintptr(stdio[2])},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	setMark(0)
	switch err {
	case nil:
		w.waiting[pid] = reply
		select {
		case w.spawned <- struct{}{}:
		default:
		}
	case unix.ENOENT:
		refuse(args[0], err, exitNotFound)
	default:
		refuse(args[0], err, exitCannotRun)
	}
}

func setMark(mark uint64) {
	must("marking a command", unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: mark, Max: unix.RLIM_INFINITY}))
}

func (w *warden) reap() {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WALL, nil)
		if err == unix.ECHILD {
			<-w.spawned
			continue
		}
		w.mu.Lock()
		if reply, found := w.waiting[pid]; found && !status.Stopped() {
			delete(w.waiting, pid)
			code := status.ExitStatus()
			if status.Signaled() {
				code = 128 + int(status.Signal())
			}
			finish(reply, byte(code))
		}
		w.mu.Unlock()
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
