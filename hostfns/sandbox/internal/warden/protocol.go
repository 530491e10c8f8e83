// Package warden is process 1 of a bubblewrap sandbox: it starts commands for
// the host, reaps orphans, and by exiting ends them all.
//
// The warden is the host's own executable, taken over by this package's init.
// So that this runs before the inits of the rest, which take milliseconds, the
// package imports nothing that is initialised after syscall: not even strings.
package warden

// ControlFD is the warden's end of a packet socket to the host. Every packet is
// one byte and some file descriptors.
const ControlFD = 3

// The packets.
const (
	// Ready goes to the host with /proc and each of Scratch.
	Ready = 'r'
	// Spawn comes with a stream socket, then standard input, output and error.
	// The host writes NUL-terminated strings to the socket: the mark, the folder,
	// how many paths the program may be at, those paths, the number of arguments,
	// the arguments, the variables. It then shuts its half down, and reads the
	// exit code as one byte.
	Spawn = 's'
	// Listen comes with a socket, on which the warden sends a TCP listener.
	Listen = 'l'
)

// The variables that configure the warden.
const (
	// Tasks is the most processes and threads that the sandbox may hold. A
	// process 1 that finds it set becomes the warden.
	Tasks = "WASMEVAL_WARDEN_TASKS"
	// User is the id to change to, if the warden starts as root.
	User = "WASMEVAL_WARDEN_USER"
)

// Scratch lists the file systems that a sandbox can write to.
var Scratch = [...]string{"/workspace", "/home/sandbox", "/tmp", "/dev/shm"}

// Owned is how many of Scratch belong to the sandbox's user.
const Owned = 2
