package child

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// Shell returns a command that the system's shell runs.
func Shell(script string) *exec.Cmd {
	command := exec.Command("cmd")
	command.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd /d /s /c "` + script + `"`}
	return command
}

// IsNotFound reports whether the shell could not find or run the command.
func (e *ExitError) IsNotFound() bool { return e.Code == 9009 }

func isolate(*exec.Cmd) {}

func killGroup(leader *os.Process) {
	// Once the leader has been waited for, its id may be another's.
	_ = leader.WithHandle(func(uintptr) {
		_ = exec.Command("taskkill", "/t", "/f", "/pid", strconv.Itoa(leader.Pid)).Run()
	})
}
