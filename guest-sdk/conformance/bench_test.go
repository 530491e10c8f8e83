package conformance

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/wasmeval/wasmeval/engine/build"
	"github.com/wasmeval/wasmeval/engine/vm"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

// cannedHost costs next to nothing, so that what is timed is the guest.
type cannedHost struct{ checks int }

var (
	cannedCount = []byte(`{"count":3}`)
	cannedRow   = []byte(`{"rows":[{"country":"France","city":"Paris"}]}`)
	cannedTurn  = []byte(`{"turn":0,"status":"completed","message":"Yes, Paris is the capital of France."}`)
	cannedID    = []byte(`{"id":0}`)
)

func (h *cannedHost) Print([]byte) {}

func (h *cannedHost) Call(function string, request []byte) ([]byte, error) {
	switch {
	case function == "send":
		return cannedTurn, nil
	case function == "asset" && bytes.Contains(request, []byte(`"count"`)):
		return cannedCount, nil
	case function == "asset":
		return cannedRow, nil
	case bytes.Contains(request, []byte(`"loc"`)):
		h.checks++
	}
	return cannedID, nil
}

// BenchmarkAttempt times one row, one send and three checks, with the reset that follows.
func BenchmarkAttempt(b *testing.B) {
	for _, language := range []string{"go", "rust"} {
		b.Run(language, func(b *testing.B) {
			source := filepath.Join(testenv.Root(b), "evals", "starter-"+language)
			built, err := build.Build(b.Context(), source, build.Options{CacheDir: testenv.Cache(b), Trusted: true, Environ: os.Environ()})
			if err != nil {
				b.Fatal(err)
			}
			host := &cannedHost{}
			image, err := vm.Load(b.Context(), built.Module, vm.Options{CacheDir: testenv.Cache(b), NewInitHost: func(*limits.Tank) vm.Host { return host }})
			if err != nil {
				b.Fatal(err)
			}
			defer image.Close()
			call := vm.Call{Export: vm.RunExport, Host: host, Input: []byte(
				`{"id":"capitals/0000","entry":1,"row":0,"attempt":1,"seed":[1111111111,2222222222,3333333333,4044444444],"flags":{}}`)}
			for b.Loop() {
				call.Tank, host.checks = limits.NewTank(nil), 0
				if _, err := image.Call(b.Context(), call); err != nil || host.checks != 3 {
					b.Fatalf("%d checks: %v", host.checks, err)
				}
			}
			b.ReportMetric(float64(call.Tank.Used()), "fuel")
			b.ReportMetric(float64(len(built.Module)), "module-bytes")
		})
	}
}
