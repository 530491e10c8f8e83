package isolate

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

var task = Task[string, int]{Name: "test", MostMemory: 64 << 20, Work: func(how string) (int, error) {
	switch how {
	case "fail":
		return 0, fault.New(fault.Denied, "no").WithHint("ask")
	case "panic":
		go panic("on another goroutine")
	case "recurse":
		return recurse(), nil
	case "hoard":
		hoard = make([]byte, 1<<30)
	case "answer":
		return os.Getpid(), nil
	}
	time.Sleep(time.Hour)
	return 0, nil
}}

var hoard []byte

func recurse() int { return recurse() + len(hoard) } //nolint:staticcheck // It is meant to overflow.

func init() { task.Serve() }

func TestWorkIsDoneElsewhere(t *testing.T) {
	if pid, err := task.Run(t.Context(), "answer"); err != nil || pid == 0 || pid == os.Getpid() {
		t.Errorf("got %d, %v", pid, err)
	}
	if _, err := task.Run(t.Context(), "fail"); *fault.From(err, fault.Usage) != (fault.Error{Code: fault.Denied, Message: "no", Hint: "ask"}) {
		t.Errorf("got %#v", err)
	}
}

func TestOnlyTheChildEnds(t *testing.T) {
	for how, want := range map[string]error{"panic": ErrCrashed, "hoard": ErrOutOfMemory} {
		if _, err := task.Run(t.Context(), how); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", how, err, want)
		}
	}
	if _, err := task.Run(t.Context(), "recurse"); !errors.Is(err, ErrCrashed) && !errors.Is(err, ErrOutOfMemory) {
		t.Errorf("recursion: got %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := task.Run(ctx, "hang"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a hang: got %v", err)
	}
}
