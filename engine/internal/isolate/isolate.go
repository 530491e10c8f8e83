// Package isolate does a piece of work in a copy of this program. It is for
// libraries that hostile input can drive into a crash that Go cannot recover
// from: a stack overflow, or a panic on a goroutine of their own.
package isolate

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const (
	mostStack       = 64 << 20
	exitOutOfMemory = 3
)

// The ways in which a task can fail, beside its own errors.
var (
	ErrUnavailable = errors.New("this program cannot start a copy of itself")
	ErrCrashed     = errors.New("it crashed")
	ErrOutOfMemory = errors.New("it took too much memory")
)

// Task is work whose input and output can be encoded as gobs.
type Task[In, Out any] struct {
	Name       string
	MostMemory uint64
	Work       func(In) (Out, error)
}

type reply[Out any] struct {
	Output Out
	Err    *fault.Error
}

func (t Task[In, Out]) argument() string { return "--wasmeval-task=" + t.Name }

// Run does the work in a child process, which ends when ctx does.
func (t Task[In, Out]) Run(ctx context.Context, input In) (output Out, err error) {
	program, err := os.Executable()
	if err != nil {
		return output, ErrUnavailable
	}
	var printed bytes.Buffer
	child := exec.CommandContext(ctx, program, t.argument())
	child.Stdout = &printed
	stdin, err := child.StdinPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return output, errors.Join(ErrUnavailable, ctx.Err())
	}
	if gob.NewEncoder(stdin).Encode(input) != nil {
		_ = stdin.Close()
	}
	_ = child.Wait()
	var replied reply[Out]
	switch {
	case ctx.Err() != nil:
		return output, ctx.Err()
	case child.ProcessState.ExitCode() == exitOutOfMemory:
		return output, ErrOutOfMemory
	case gob.NewDecoder(&printed).Decode(&replied) != nil:
		return output, ErrCrashed
	case replied.Err != nil:
		return output, replied.Err
	}
	return replied.Output, nil
}

// Serve must be called from an init function. In a child that Run started for this task, it does not return.
func (t Task[In, Out]) Serve() {
	if len(os.Args) != 2 || os.Args[1] != t.argument() {
		return
	}
	if err := t.serve(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func (t Task[In, Out]) serve() error {
	var input In
	if err := gob.NewDecoder(os.Stdin).Decode(&input); err != nil {
		return err
	}
	go func() {
		// The pipe closes if the parent dies.
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	debug.SetMaxStack(mostStack)
	debug.SetGCPercent(200)
	debug.SetMemoryLimit(int64(t.MostMemory / 4 * 3))
	go exitBeyond(t.MostMemory)
	output, err := t.Work(input)
	replied := reply[Out]{Output: output}
	if err != nil {
		replied.Err = fault.From(err, fault.Usage)
	}
	return gob.NewEncoder(os.Stdout).Encode(replied)
}

func exitBeyond(most uint64) {
	used := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(20 * time.Millisecond) {
		if metrics.Read(used); used[0].Value.Uint64()-used[1].Value.Uint64() > most {
			os.Exit(exitOutOfMemory)
		}
	}
}
