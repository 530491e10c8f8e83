package sandbox

import (
	"bufio"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/limits"
)

//go:embed container_init.bash
var initScript string

// scratchDirs are where an ordinary user can write. The user owns the first two; the engine makes the last.
var scratchDirs = []string{Workdir, Home, "/tmp", "/var/tmp", "/dev/shm"}

var errContainerExited = errors.New("the container exited")

// containers runs sandboxes with the CLI of Docker or Podman. It puts no program
// of the host's inside, so the host need not be Linux.
type containers struct{ settings }

// container is a running sandbox.
type container struct {
	settings
	name string
	cli  *exec.Cmd
	said *head
	// life ends the CLI processes that serve the container.
	life context.Context
	end  context.CancelFunc
	// uncapped means that the engine has no cgroup with which to limit processes.
	uncapped bool
	// layerBytes is what commands have written outside scratchDirs.
	layerBytes atomic.Uint64

	mu       sync.Mutex
	requests io.WriteCloser
	replies  *bufio.Reader
}

func (b *containers) Start(ctx context.Context, _ ...string) (Sandbox, error) {
	c := &container{settings: b.settings, name: "wasmeval-" + strings.ToLower(rand.Text()), said: diagnostics()}
	c.life, c.end = context.WithCancel(context.Background())
	if err := c.launch(ctx); err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, notStarted(b.Backend, c.said.String()+err.Error(),
			fmt.Sprintf("check that `%s run --rm %s bash -c true` works", b.Backend, b.Image))
	}
	go c.watchLayer()
	return newBox(c, b.limits, 250*time.Millisecond), nil
}

func (c *container) launch(ctx context.Context) (err error) {
	// The container lasts as long as this pipe, which closes even if the host is killed.
	c.cli = c.command(c.life, c.runArgs()...)
	c.cli.Stderr = c.said
	if c.requests, c.replies, err = startPiped(c.cli); err != nil {
		c.end()
		return err
	}
	defer context.AfterFunc(ctx, c.end)()
	capped, err := c.replies.ReadString('\n')
	if err != nil {
		_ = c.stop() // There may be nothing to remove.
		return errContainerExited
	}
	most, err := strconv.ParseUint(strings.TrimSpace(capped), 10, 64)
	c.uncapped = err != nil || most > c.taskCap()
	return nil
}

func (c *container) taskCap() uint64 { return c.limits.Get(limits.SandboxProcesses) + spareTasks }

func (c *container) runArgs() []string {
	number := func(value uint64) string { return strconv.FormatUint(value, 10) }
	args := []string{
		"run", "--interactive", "--rm", "--name", c.name, "--label", "wasmeval=sandbox", "--hostname", "sandbox",
		"--log-driver", "none", "--no-healthcheck", "--init=false", "--sig-proxy=false", "--security-opt", "no-new-privileges", "--cap-drop", "ALL",
		"--memory", number(memoryCap(c.limits)), "--memory-swap", number(memoryCap(c.limits)), "--pids-limit", number(c.taskCap()),
		"--shm-size", number(c.limits.Get(limits.SandboxDisk)), "--user", "0:0", "--workdir", "/", "--env", "HOME=" + Home,
	}
	// What a package manager needs.
	for _, capability := range []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID"} {
		args = append(args, "--cap-add", capability)
	}
	if !c.network {
		args = append(args, "--network", "none")
	}
	tmpfs := ":rw,exec,nosuid,nodev,mode=1777,size=" + number(c.limits.Get(limits.SandboxDisk))
	// Both engines would pass on the host's proxy settings, which may hold passwords.
	if c.Backend == "podman" {
		tmpfs += ",notmpcopyup"
		args = append(args, "--http-proxy=false")
		args = append(args, localPodmanArgs(c.taskCap())...)
	} else {
		for _, name := range []string{"http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy"} {
			args = append(args, "--env", name+"=", "--env", strings.ToUpper(name)+"=")
		}
	}
	for _, dir := range scratchDirs[:len(scratchDirs)-1] {
		args = append(args, "--tmpfs", dir+tmpfs)
	}
	for _, mount := range c.Mounts {
		var fields strings.Builder
		target := filepath.ToSlash(strings.TrimPrefix(mount, filepath.VolumeName(mount)))
		_ = csv.NewWriter(&fields).WriteAll([][]string{{"type=bind", "source=" + mount, "target=" + target, "readonly"}})
		args = append(args, "--mount", strings.TrimSpace(fields.String()))
	}
	args = append(args, "--entrypoint", "bash", c.Image, "-c", unixLines(initScript), "init",
		strconv.Itoa(userID), number(c.limits.Get(limits.SandboxProcesses)))
	return append(args, scratchDirs...)
}

func (c *container) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, c.program, args...)
	command.WaitDelay = time.Second
	if c.Backend == "podman" && runtime.GOOS == "linux" {
		// When memory runs out, Podman's monitor makes a file called oom where it was started. Here it cannot.
		command.Dir = "/proc"
	}
	return command
}

func startPiped(command *exec.Cmd) (io.WriteCloser, *bufio.Reader, error) {
	input, err := command.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	output, err := command.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	return input, bufio.NewReader(output), command.Start()
}

func (c *container) measure() (used usage, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Root inside could keep process 1 from answering.
	defer time.AfterFunc(time.Minute, c.end).Stop()
	if _, err := io.WriteString(c.requests, "\n"); err != nil {
		return used, errContainerExited
	}
	line, err := c.replies.ReadSlice('\n')
	if err != nil {
		return used, errContainerExited
	}
	var kills int
	_, err = fmt.Sscan(string(line), &used.tasks, &used.memory, &used.disk, &kills)
	used.disk, used.outOfMemory = used.disk+c.layerBytes.Load(), kills > 0
	return used, err
}

// watchLayer polls, since few storage drivers can put a size on the layer.
func (c *container) watchLayer() {
	for {
		select {
		case <-c.life.Done():
			return
		case <-time.After(3 * time.Second):
			c.measureLayer()
		}
	}
}

func (c *container) measureLayer() {
	size, _ := c.command(c.life, "container", "inspect", "--size", "--format", "{{.SizeRw}}", c.name).Output()
	if bytes, err := strconv.ParseUint(strings.TrimSpace(string(size)), 10, 64); err == nil {
		c.layerBytes.Store(bytes)
	}
}

func (c *container) stop() error {
	defer c.end()
	c.requests.Close()
	stuck := time.AfterFunc(5*time.Second, c.end)
	defer stuck.Stop()
	if c.cli.Wait() == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if said, err := c.command(ctx, "rm", "--force", "--volumes", c.name).CombinedOutput(); err != nil {
		return fmt.Errorf("removing the container %s: %w: %s", c.name, err, said)
	}
	return nil
}
