package warden

import (
	"errors"
	"strconv"
	"syscall"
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
		complain(syscall.Stderr, doing, err)
		syscall.Exit(1)
	}
}

func complain(fd int, subject string, err error) {
	_, _ = syscall.Write(fd, []byte(subject[:min(len(subject), 1024)]+": "+err.Error()+"\n"))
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
		fd, err := syscall.Open(name, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
		must("opening "+name, err)
		folders = append(folders, fd)
	}
	must("greeting the host", Send(ControlFD, Ready, folders...))
}

func (w warden) serve() {
	var watched []pollFD
	for {
		var timeout *syscall.Timespec
		if w.reap() {
			timeout = new(syscall.NsecToTimespec(orphanPollMs * 1e6))
		}
		watched = append(watched[:0], pollFD{fd: ControlFD, events: pollIn})
		for _, running := range w {
			watched = append(watched, pollFD{fd: int32(running.pidfd), events: pollIn})
		}
		must("waiting", poll(watched, timeout))
		if watched[0].revents != 0 {
			w.obey()
		}
	}
}

func (w warden) obey() {
	kind, fds, err := Receive(ControlFD)
	if errors.Is(err, syscall.EPIPE) {
		syscall.Exit(0)
	}
	must("reading from the host", err)
	if kind == Listen {
		listen(fds[0])
		return
	}
	w.spawn(fds[0], fds[1:])
	for _, fd := range fds[1:] {
		syscall.Close(fd)
	}
}

func listen(reply int) {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	must("making a socket", err)
	must("binding a port", syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	must("listening", syscall.Listen(socket, 128))
	must("passing the listener", Send(reply, Listen, socket))
	syscall.Close(socket)
	syscall.Close(reply)
}

func (w warden) spawn(reply int, stdio []int) {
	fields := readFields(reply)
	mark, err := strconv.ParseUint(fields[0], 10, 64)
	must("reading a command", err)
	dir := fields[1]
	paths, rest := cutList(fields[2:])
	args, environ := cutList(rest)

	refuse := func(subject string, err error, code byte) {
		complain(stdio[2], subject, err)
		finish(reply, code)
	}
	if err := syscall.Chdir(dir); err != nil {
		refuse(dir, err, exitCannotRun)
		return
	}
	program, found := findProgram(paths)
	if !found {
		refuse(args[0], syscall.ENOENT, exitNotFound)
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
	case errors.Is(err, syscall.ENOENT):
		refuse(args[0], err, exitNotFound)
	default:
		refuse(args[0], err, exitCannotRun)
	}
}

func setMark(mark uint64) {
	must("marking a command", syscall.Setrlimit(rlimitLocks, &syscall.Rlimit{Cur: mark, Max: unlimited}))
}

// reap collects every process that has exited, and reports whether any are left.
func (w warden) reap() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WALL|syscall.WNOHANG, nil)
		if pid <= 0 {
			return err != syscall.ECHILD
		}
		if ended, found := w[pid]; found && !status.Stopped() {
			delete(w, pid)
			syscall.Close(ended.pidfd)
			code := status.ExitStatus()
			if status.Signaled() {
				code = 128 + int(status.Signal())
			}
			finish(ended.reply, byte(code))
		}
	}
}

func finish(reply int, code byte) {
	_, _ = syscall.Write(reply, []byte{code}) // The host may have stopped waiting.
	syscall.Close(reply)
}

func readFields(fd int) (fields []string) {
	var chunk [4096]byte
	var field []byte
	for {
		length, err := syscall.Read(fd, chunk[:])
		if err == syscall.EINTR {
			continue
		}
		must("reading a command", err)
		if length == 0 {
			return fields
		}
		for _, next := range chunk[:length] {
			if field = append(field, next); next == 0 {
				fields, field = append(fields, string(field[:len(field)-1])), field[:0]
			}
		}
	}
}

// cutList splits off a list that begins with its length.
func cutList(fields []string) (list, rest []string) {
	count, err := strconv.Atoi(fields[0])
	must("reading a command", err)
	return fields[1 : 1+count], fields[1+count:]
}

// findProgram returns the first path that is an executable file, or the only one.
func findProgram(paths []string) (string, bool) {
	for _, path := range paths {
		var info syscall.Stat_t
		if len(paths) == 1 || syscall.Stat(path, &info) == nil && info.Mode&syscall.S_IFMT == syscall.S_IFREG && info.Mode&0o111 != 0 {
			return path, true
		}
	}
	return "", false
}
