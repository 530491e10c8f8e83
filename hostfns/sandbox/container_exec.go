package sandbox

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

//go:embed container_exec.bash
var execScript string

//go:embed container_relay.js
var relayScript string

// bootstrap takes a command from standard input. Nothing that a pack wrote is
// then on a command line of the host's, where the CLI or Windows would parse it.
const bootstrap = `IFS= read -rd '' script && eval "$script"`

// exec returns the CLI's command, and the text that its input must begin with.
// The first byte of its output shows that the engine did start it.
func (c *container) exec(ctx context.Context, p process) (*exec.Cmd, string) {
	user := fmt.Sprintf("%d:%[1]d", userID)
	if p.Root {
		user = "0:0"
	}
	tasks := ""
	if c.uncapped {
		tasks = strconv.FormatUint(c.taskCap(), 10)
	}
	// The shell keeps env from taking a program with = in its name for a variable.
	words := slices.Concat([]string{strconv.FormatUint(p.mark, 10), tasks, p.Dir, "env", "--"}, p.environ, []string{"/bin/sh", "-c", `exec "$0" "$@"`}, p.Args)
	for i, word := range words {
		words[i] = quote(word)
	}
	script := "set -- " + strings.Join(words, " ") + "\n" + unixLines(execScript) + "\x00"
	return c.command(ctx, "exec", "--interactive", "--detach-keys=", "--user", user, c.name, "bash", "-c", bootstrap), script
}

// unixLines undoes what a checkout on Windows may have done to a script.
func unixLines(script string) string { return strings.ReplaceAll(script, "\r\n", "\n") }

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func (c *container) run(p process) (int, error) {
	command, script := c.exec(c.life, p)
	command.Stdin = strings.NewReader(script)
	if p.Stdin != nil {
		command.Stdin = io.MultiReader(command.Stdin, p.Stdin)
	}
	stdout, said := &afterFirstByte{to: p.Stdout}, diagnostics()
	command.Stdout, command.Stderr = stdout, io.MultiWriter(said, p.Stderr)
	err := command.Run()
	if !stdout.started || !command.ProcessState.Exited() {
		return 0, errors.Join(fmt.Errorf("%s exec failed: %s", c.Backend, strings.TrimSpace(said.String())), err)
	}
	if p.Root {
		c.measureLayer()
	}
	return command.ProcessState.ExitCode(), nil
}

type afterFirstByte struct {
	to      io.Writer
	started bool
}

func (a *afterFirstByte) Write(data []byte) (int, error) {
	rest := data
	if !a.started && len(data) > 0 {
		a.started, rest = true, data[1:]
	}
	_, err := a.to.Write(rest)
	return len(data), err
}

func (c *container) listen(ctx context.Context) (net.Listener, string, error) {
	relay, script := c.exec(c.life, process{Command: Command{Args: []string{"node", "-e", relayScript}, Dir: "/"}})
	input, output, err := startPiped(relay)
	if err != nil {
		return nil, "", err
	}
	defer context.AfterFunc(ctx, func() { _ = relay.Process.Kill() })()
	_, _ = io.WriteString(input, script) // A failure shows as no port.
	line, _ := output.ReadSlice('\n')
	port, err := strconv.Atoi(strings.Trim(string(line), ".\n"))

	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(input, far)
		input.Close()
	}()
	go func() {
		_, _ = io.Copy(far, output)
		far.Close()
		_, _ = io.Copy(io.Discard, output)
		_ = relay.Wait() // It ends with the server or the container.
	}()
	if err != nil {
		near.Close()
		return nil, "", fault.New(fault.Sandbox, "cannot relay requests from the container").WithHint("the image needs Node.js 18 or later")
	}
	listener := &oneConnection{waiting: make(chan net.Conn, 1), conn: near}
	listener.waiting <- near
	return listener, fmt.Sprintf("http://127.0.0.1:%d", port), nil
}

// oneConnection is a listener that accepts a connection already made.
type oneConnection struct {
	conn    net.Conn
	waiting chan net.Conn
	closed  sync.Once
}

func (l *oneConnection) Accept() (net.Conn, error) {
	if conn, open := <-l.waiting; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l *oneConnection) Close() error {
	l.closed.Do(func() { close(l.waiting) })
	return l.conn.Close()
}

func (l *oneConnection) Addr() net.Addr { return l.conn.LocalAddr() }
