//go:build unix

package child

import (
	"os"
	"os/exec"
	"syscall"
)

// Shell returns a command that the system's shell runs.
func Shell(script string) *exec.Cmd { return exec.Command("/bin/sh", "-c", script) }

// IsNotFound reports whether the shell could not find or run the command.
func (e *ExitError) IsNotFound() bool { return e.Code == 126 || e.Code == 127 }

func isolate(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func killGroup(leader *os.Process) {
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL) // it fails only if they are gone
}
