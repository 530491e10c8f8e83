package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

// machine is the part of a sandbox that differs between backends.
type machine interface {
	// run returns when the process exits, or soon after stop.
	run(process) (exitCode int, err error)
	measure() (usage, error)
	// listen opens a port on the machine's loopback.
	listen(ctx context.Context) (listener net.Listener, url string, err error)
	// stop returns once every process is gone.
	stop() error
}

// process is a Command with its defaults filled in.
type process struct {
	Command
	// environ is Env as NAME=value, sorted.
	environ []string
	// mark becomes the soft limit on file locks, which Linux ignores. Children
	// inherit it even if they leave the session and clear their environment.
	mark uint64
}

// usage is what a machine holds at one moment.
type usage struct {
	tasks, memory, disk uint64
	// outOfMemory means that the kernel has killed a process to keep to a cgroup's limit.
	outOfMemory bool
}

const (
	firstMark = 1 << 30
	// spareTasks lets a flood pass the limit far enough for the watchdog to see it.
	spareTasks = 16
	// inodeBytes is what a file costs beyond its contents.
	inodeBytes = 1024
	// exitTimedOut is the code that timeout(1) uses.
	exitTimedOut = 124
	killGrace    = 10 * time.Second
)

// killMarked uses only builtins, and repeats until it finds nothing, so that it
// also catches a process that was forked during a pass.
const killMarked = `
found=1
while ((found)); do
	found=0
	for dir in /proc/[0-9]*; do
		IFS= read -rd '' table <"$dir/limits"
		[[ $table =~ "Max file locks"\ +$1\  ]] || continue
		kill -KILL "${dir#/proc/}" && found=1
	done
done 2>/dev/null`

var (
	errClosed   = fault.New(fault.Sandbox, "the sandbox has ended")
	errTimedOut = errors.New("timed out")
)

// box makes a Sandbox of a machine.
type box struct {
	machine machine
	limits  limits.Limits
	marks   atomic.Uint64
	// life ends with the reason why the sandbox did.
	life context.Context
	end  context.CancelCauseFunc
	stop func() error
}

func newBox(m machine, allowed limits.Limits, watchEvery time.Duration) *box {
	b := &box{machine: m, limits: allowed, stop: sync.OnceValue(m.stop)}
	b.life, b.end = context.WithCancelCause(context.Background())
	go b.watch(watchEvery)
	return b
}

func (b *box) Close() error { return b.fail(errClosed) }

func (b *box) fail(reason error) error {
	b.end(reason)
	return b.stop()
}

func (b *box) watch(every time.Duration) {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_ = b.enforce() // The next call reports it.
		case <-b.life.Done():
			return
		}
	}
}

// enforce ends the sandbox if it has reached a limit, and returns why it has ended.
func (b *box) enforce() error {
	if b.life.Err() == nil {
		if reason := b.breach(); reason != nil {
			_ = b.fail(reason) // Close reports it.
		}
	}
	return context.Cause(b.life)
}

func (b *box) breach() error {
	used, err := b.machine.measure()
	switch {
	case err != nil:
		return lost(err)
	case used.tasks > b.limits.Get(limits.SandboxProcesses):
		return b.limits.Exceeded(limits.SandboxProcesses)
	case used.disk >= b.limits.Get(limits.SandboxDisk):
		return b.limits.Exceeded(limits.SandboxDisk)
	case used.memory > b.limits.Get(limits.SandboxMemory) || used.outOfMemory:
		return b.limits.Exceeded(limits.SandboxMemory)
	}
	return nil
}

func lost(err error) error { return fault.New(fault.Sandbox, "lost the sandbox: %w", err) }

func (b *box) Exec(ctx context.Context, command Command) (int, error) {
	if err := cmp.Or(context.Cause(b.life), context.Cause(ctx)); err != nil {
		return 0, err
	}
	prepared, err := b.prepare(command)
	if err != nil {
		return 0, err
	}
	exited, cleared := make(chan struct{}), make(chan struct{})
	keep := context.AfterFunc(ctx, func() {
		defer close(cleared)
		b.kill(prepared, exited)
	})
	code, err := b.machine.run(prepared)
	close(exited)
	if !keep() {
		<-cleared
		return 0, cmp.Or(b.enforce(), context.Cause(ctx))
	}
	if reason := b.enforce(); reason != nil {
		return 0, reason
	}
	if err != nil {
		return 0, lost(err)
	}
	return code, nil
}

func (b *box) prepare(command Command) (process, error) {
	if len(command.Args) == 0 || command.Args[0] == "" {
		return process{}, fault.New(fault.Guest, "the command is empty")
	}
	command.Dir = Resolve(Workdir, command.Dir)
	command.Stdout = cmp.Or(command.Stdout, io.Discard)
	command.Stderr = cmp.Or(command.Stderr, io.Discard)
	prepared := process{Command: command, mark: firstMark + b.marks.Add(1)}
	for _, name := range slices.Sorted(maps.Keys(command.Env)) {
		if name == "" || strings.Contains(name, "=") {
			return process{}, fault.New(fault.Guest, "%q is not the name of a variable", name)
		}
		prepared.environ = append(prepared.environ, name+"="+command.Env[name])
	}
	size := 0
	for _, text := range slices.Concat(command.Args, prepared.environ, []string{command.Dir}) {
		if strings.ContainsRune(text, 0) {
			return process{}, fault.New(fault.Guest, "a command cannot contain a NUL character")
		}
		// These are the bounds that Linux sets.
		if size += len(text) + 9; len(text) >= 128<<10 || size >= 2<<20 {
			return process{}, fault.New(fault.Guest, "the command is too long: an argument or script holds under 128KiB, and all together under 2MiB").
				WithHint("write it to a file first")
		}
	}
	return prepared, nil
}

// kill ends a command and its descendants, and spares those of other commands.
// If that fails, it ends the sandbox.
func (b *box) kill(victim process, exited <-chan struct{}) {
	giveUp := time.AfterFunc(killGrace, func() {
		_ = b.fail(fault.New(fault.Sandbox, "ended the sandbox, because a command in it would not stop"))
	})
	defer giveUp.Stop()
	killer, _ := b.prepare(Command{Args: []string{"bash", "-c", killMarked, "kill", strconv.FormatUint(victim.mark, 10)}, Dir: "/", Root: victim.Root})
	for b.life.Err() == nil {
		if _, err := b.machine.run(killer); err != nil {
			_ = b.fail(lost(err))
		}
		select {
		case <-exited:
			return
		case <-time.After(200 * time.Millisecond): // It may not have started yet.
		}
	}
}

func (b *box) Run(ctx context.Context, command Command, timeout time.Duration) (Result, error) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, errTimedOut)
		defer cancel()
	}
	room := b.limits.Get(limits.SandboxOutput)
	stdout, stderr := &head{room: room}, &head{room: room}
	command.Stdout, command.Stderr = stdout, stderr
	code, err := b.Exec(ctx, command)
	result := Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: code, Truncated: stdout.cut || stderr.cut}
	if errors.Is(err, errTimedOut) {
		result.ExitCode, result.TimedOut, err = exitTimedOut, true, nil
	}
	return result, err
}

func (b *box) Serve(ctx context.Context, handler http.Handler) (string, error) {
	listener, url, err := b.machine.listen(ctx)
	if err != nil {
		return "", cmp.Or[error](context.Cause(b.life), fault.From(err, fault.Sandbox))
	}
	server := newServer(handler)
	go server.Serve(listener) //nolint:errcheck // It ends with the listener.
	go func() {
		select {
		case <-ctx.Done():
		case <-b.life.Done():
		}
		server.Close()
		listener.Close()
	}()
	return url, nil
}

// head keeps the start of a stream and drops the rest.
type head struct {
	text strings.Builder
	room uint64
	cut  bool
}

func (h *head) Write(data []byte) (int, error) {
	kept := min(uint64(len(data)), h.room)
	h.text.Write(data[:kept])
	h.room -= kept
	h.cut = h.cut || kept < uint64(len(data))
	return len(data), nil
}

func (h *head) String() string { return h.text.String() }

// diagnostics collects what a program says when it fails.
func diagnostics() *head { return &head{room: 16 << 10} }

// memoryCap is the limit for a cgroup, which counts files in memory as well.
func memoryCap(allowed limits.Limits) uint64 {
	return allowed.Get(limits.SandboxMemory) + allowed.Get(limits.SandboxDisk)
}
