// Package child runs a program that answers JSON lines with JSON lines.
package child

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/wasmeval/wasmeval/hostfns/internal/remote"
	"github.com/wasmeval/wasmeval/hostfns/internal/secret"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const (
	tailBytes    = 2000
	excerptBytes = 200
	// grace is how long a program has to exit, or its output to drain.
	grace = 500 * time.Millisecond
)

// Options describe a program.
type Options struct {
	// Command returns a command that has not been started.
	Command func() *exec.Cmd
	Secrets secret.Set
	// Stderr, if set, gets the program's standard error without secrets.
	Stderr io.Writer
}

// Process is a running program, with every process that it starts.
type Process struct {
	options Options
	command *exec.Cmd
	stdin   *os.File
	// exited is closed when the program is gone, and done once err is set too.
	exited, done chan struct{}
	err          error

	mu      sync.Mutex
	lastID  uint64
	pending map[uint64]chan []byte
	reason  error
	tail    []byte
	// written is closed when the latest line has been written.
	written chan struct{}
}

// ExitError is the end of a program that stopped by itself.
type ExitError struct {
	Code    int
	message string
}

func (e *ExitError) Error() string { return e.message }

// Start runs the program.
func Start(options Options) (*Process, error) {
	p := &Process{
		options: options, command: options.Command(), pending: map[uint64]chan []byte{},
		exited: make(chan struct{}), done: make(chan struct{}),
	}
	// The pipes are our own, so that Wait returns even if a grandchild holds them.
	stdinReader, stdin, stdinErr := os.Pipe()
	stdout, stdoutWriter, stdoutErr := os.Pipe()
	stderr, stderrWriter, stderrErr := os.Pipe()
	defer closeAll(stdinReader, stdoutWriter, stderrWriter)
	p.stdin, p.command.Stdin, p.command.Stdout, p.command.Stderr = stdin, stdinReader, stdoutWriter, stderrWriter
	isolate(p.command)
	err := errors.Join(stdinErr, stdoutErr, stderrErr)
	if err == nil {
		err = p.command.Start()
	}
	if err != nil {
		closeAll(stdin, stdout, stderr)
		return nil, err
	}
	go p.supervise(stdout, stderr)
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

func (p *Process) supervise(stdout, stderr *os.File) {
	var readers sync.WaitGroup
	readers.Go(func() { p.readReplies(stdout) })
	readers.Go(func() { p.readLog(stderr) })
	_ = p.command.Wait() // the state says it all
	killGroup(p.command.Process)
	p.mu.Lock()
	close(p.exited)
	p.mu.Unlock()
	timer := time.AfterFunc(grace, func() { closeAll(stdout, stderr) })
	readers.Wait()
	timer.Stop()
	closeAll(p.stdin, stdout, stderr)

	p.mu.Lock()
	defer p.mu.Unlock()
	var log string
	if text := strings.TrimSpace(strings.ToValidUTF8(string(p.tail), "")); text != "" {
		log = "; its standard error ended:\n" + text
	}
	if p.reason != nil {
		p.err = fmt.Errorf("%w%s", p.reason, log)
	} else {
		p.err = &ExitError{p.command.ProcessState.ExitCode(), "ended with " + p.command.ProcessState.String() + log}
	}
	close(p.done)
}

func (p *Process) readReplies(stdout io.Reader) {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, remote.MaxReplyBytes)
	for lines.Scan() {
		if line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))); len(line) > 0 {
			if err := p.deliver(line); err != nil {
				p.Kill(fmt.Errorf("%w: %s", err, p.options.Secrets.Excerpt(string(line), excerptBytes)))
				return
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		p.Kill(fmt.Errorf("printed a line of more than %s", humanize.IBytes(remote.MaxReplyBytes)))
		return
	}
	p.killUnlessExiting("closed its standard output")
}

// deliver hands a line to the request that it names, or else to the only one there is.
func (p *Process) deliver(line []byte) error {
	var header struct {
		ID any `json:"id"`
	}
	if wire.Unmarshal(line, &header) != nil {
		return errors.New("printed a line that is not a JSON object (logs belong on standard error)")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	id := p.lastID
	if number, numbered := header.ID.(float64); numbered {
		id = uint64(number)
	}
	reply, waiting := p.pending[id]
	if !waiting {
		return errors.New("printed a line that answers no request")
	}
	delete(p.pending, id)
	reply <- bytes.Clone(line)
	return nil
}

func (p *Process) readLog(stderr io.Reader) {
	reader := bufio.NewReaderSize(stderr, 16<<10)
	for skipping := false; ; {
		line, err := reader.ReadSlice('\n')
		overlong := errors.Is(err, bufio.ErrBufferFull)
		if !skipping && len(line) > 0 {
			text := p.options.Secrets.Text(string(line))
			if overlong {
				// The end may hold the start of a secret.
				text = text[:len(text)/2] + "…\n"
			}
			p.log(text)
		}
		if skipping = overlong; err != nil && !overlong {
			return
		}
	}
}

func (p *Process) log(line string) {
	if p.options.Stderr != nil {
		_, _ = io.WriteString(p.options.Stderr, line) // a log that cannot be shown must not stop the agent
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tail = append(p.tail, line...)
	p.tail = p.tail[max(len(p.tail)-tailBytes, 0):]
}

// Expect numbers a request. Its reply will come on the channel, unless the program ends first.
func (p *Process) Expect() (id uint64, reply <-chan []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastID++
	p.pending[p.lastID] = make(chan []byte, 1)
	return p.lastID, p.pending[p.lastID]
}

// Write sends lines in order but in the background, as a program that hangs may not be reading.
func (p *Process) Write(line []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	previous, written := p.written, make(chan struct{})
	p.written = written
	go func() {
		if previous != nil {
			<-previous
		}
		_, err := p.stdin.Write(append(line, '\n'))
		if close(written); err != nil {
			p.killUnlessExiting("closed its standard input")
		}
	}()
}

// Done is closed when the program has ended and all its replies are delivered.
func (p *Process) Done() <-chan struct{} { return p.done }

// Err says why the program ended. It waits for that.
func (p *Process) Err() error {
	<-p.done
	return p.err
}

// Alive reports whether the program can still take a request.
func (p *Process) Alive() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reason == nil && !p.hasExited()
}

func (p *Process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Kill ends the program and what it started. The first reason becomes Err.
func (p *Process) Kill(reason error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reason == nil {
		p.reason = reason
	}
	if !p.hasExited() {
		killGroup(p.command.Process)
	}
}

func (p *Process) killUnlessExiting(reason string) {
	select {
	case <-p.exited:
	case <-time.After(grace):
		p.Kill(errors.New(reason))
	}
}

// Close ends the program's input, gives it a moment to exit, and waits until it is gone.
func (p *Process) Close() {
	_ = p.stdin.Close()
	p.killUnlessExiting("was stopped as the run ended")
	<-p.done
}
