package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"syscall"

	"golang.org/x/term"
)

// Process is all that a command may take from its surroundings, beside the file system.
type Process struct {
	// Context ends when the operator interrupts.
	Context        context.Context
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Environ        []string
}

// ThisProcess describes the running program. A second interrupt ends it at once.
func ThisProcess() Process {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	if os.Getenv("GOGC") == "" {
		paceCollector(0)
	}
	return Process{ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr, os.Environ()}
}

// paceCollector runs again after each collection. Attempts make much garbage, so with a
// small live heap the default collects too often; but a large heap must not double.
func paceCollector(liveBytes uint64) {
	const smallHeap, largeHeap = 12 << 20, 256 << 20
	switch {
	case liveBytes < smallHeap:
		debug.SetGCPercent(200)
	case liveBytes < largeHeap:
		debug.SetGCPercent(100)
	default:
		debug.SetGCPercent(50)
	}
	runtime.AddCleanup(new(*byte), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		paceCollector(live[0].Value.Uint64())
	}, struct{}{})
}

const usualWidth = 80

// terminalWidth is 0 unless w is a terminal.
func terminalWidth(w io.Writer) int {
	file, isFile := w.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return usualWidth
}
